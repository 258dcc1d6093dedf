#include "core/samples/sample_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include "core/base/error.h"
#include "core/base/folder.h"
#include "core/base/printable.h"
#include "core/samples/data_file.h"
#include "core/samples/records.h"

namespace twinlens {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

constexpr int max_depth = 16;

// A file with one of these is an error if it is unreadable. Other unreadable files are left out.
constexpr auto sample_suffixes =
    std::to_array<std::string_view>({".pt", ".pth", ".npy", ".npz", ".safetensors", ".jpg", ".jpeg",
                                     ".png", ".webp", ".bmp", ".tif", ".tiff"});
constexpr auto other_picture_suffixes = std::to_array<std::string_view>(
    {".gif", ".heic", ".heif", ".avif", ".jxl", ".jp2", ".ppm", ".pgm", ".dcm", ".exr", ".svg"});

bool has_suffix(const fs::path& file, std::span<const std::string_view> suffixes) {
  return std::ranges::count(suffixes, lower_case(file.extension().string())) > 0;
}

// The entries of folders, sorted by what becomes of them.
class Listing {
 public:
  explicit Listing(const fs::path& labels) : labels_(labels) {}

  // Adds the folder's own files, and returns its subfolders.
  Paths add(const fs::path& folder) {
    Paths subfolders;
    for (const fs::path& entry : entries_of(folder)) {
      if (std::error_code ignored; !is_directory(entry, ignored)) {
        add_file(entry);
      } else if (!is_hidden(entry)) {
        subfolders.push_back(entry);
      }
    }
    return subfolders;
  }

  void add_tree(const fs::path& folder, int depth) {
    if (depth > max_depth) {
      fail("{}: lies more than {} folders deep. Check for a link to a folder above it.",
           folder.string(), max_depth);
    }
    for (const fs::path& subfolder : add(folder)) add_tree(subfolder, depth + 1);
  }

  Paths samples;
  Paths label_files;
  Paths hidden;  // Only those that hold a sample.
  Paths other_pictures;
  Paths others;

 private:
  void add_file(const fs::path& file) {
    if (std::error_code ignored; !labels_.empty() && equivalent(file, labels_, ignored)) return;
    if (is_hidden(file)) {
      if (holds_samples(file)) hidden.push_back(file);
    } else if (is_label_name(lower_case(file.stem().string()))) {
      label_files.push_back(file);
    } else if (has_suffix(file, sample_suffixes) || holds_samples(file)) {
      samples.push_back(file);
    } else {
      (has_suffix(file, other_picture_suffixes) ? other_pictures : others).push_back(file);
    }
  }

  const fs::path& labels_;
};

}  // namespace

SampleFolder list_samples(const fs::path& folder, const fs::path& labels) {
  SampleFolder result;
  Listing listing(labels);
  Paths subfolders = listing.add(folder);
  const Paths label_files = listing.label_files;
  if (listing.samples.empty()) {
    std::ranges::sort(subfolders);
    for (const fs::path& subfolder : std::exchange(subfolders, {})) {
      listing.add_tree(subfolder, 1);
      result.classes.resize(listing.samples.size(), std::ssize(result.class_names));
      result.class_names.push_back(subfolder.filename().string());
    }
  }
  if (result.class_names.size() < 2) result = {};
  const auto warn = [&](std::span<const fs::path> paths, const char* noun, const char* why,
                        const char* remedy = "") {
    if (paths.empty()) return;
    result.warnings.push_back(fmt::format("{}: left out {}{}, such as {}.{}", folder.string(),
                                          counted(paths.size(), noun), why,
                                          paths[0].lexically_relative(folder).string(), remedy));
  };
  warn(listing.other_pictures, "picture", " in a format that Twinlens does not read",
       " Convert to PNG.");
  if (listing.samples.empty()) {
    if (!result.warnings.empty()) fail("{}", result.warnings[0]);
    fail("{}: holds no sample. Save each one there with torch.save(arguments, \"000.pt\").",
         folder.string());
  }
  warn(subfolders, "subfolder", "", " Class folders are read only if no sample lies beside them.");
  warn(listing.hidden, "hidden file", "");
  warn(listing.others, "file", " with no sample");
  const std::size_t used = labels.empty() && !label_files.empty() ? 1 : 0;
  if (used > 0) result.labels = label_files[0];
  warn(std::span(listing.label_files).subspan(used), "other file", " named for labels");
  result.files = std::move(listing.samples);
  return result;
}

}  // namespace twinlens
