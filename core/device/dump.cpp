#include "core/device/dump.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>

#include "core/base/error.h"
#include "core/base/folder.h"
#include "core/base/printable.h"
#include "core/formats/mapped_file.h"
#include "core/samples/data_file.h"

namespace twinlens {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr auto container_suffixes =
    std::to_array<std::string_view>({".npz", ".safetensors", ".pt", ".pth"});
// What tools leave beside their tensors.
constexpr auto text_suffixes = std::to_array<std::string_view>(
    {".txt", ".log", ".csv", ".yaml", ".yml", ".json", ".xml", ".md", ".html"});

std::string suffix_of(const fs::path& file) { return lower_case(file.extension().string()); }

bool is_container(const fs::path& file) {
  return std::ranges::count(container_suffixes, suffix_of(file)) > 0;
}
bool is_json(const fs::path& file) { return suffix_of(file) == ".json"; }
bool is_text(const fs::path& file) {
  return std::ranges::count(text_suffixes, suffix_of(file)) > 0;
}
bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return is_directory(path, ignored);
}

template <typename Iterator>
std::vector<fs::path> visible_entries(const fs::path& folder) {
  std::vector<fs::path> entries = entries_of<Iterator>(folder);
  std::erase_if(entries, is_hidden);
  return entries;
}

void add_leaves(const SavedValue& value, const std::string& name, DumpedSample& sample) {
  if (const auto* tensor = std::get_if<StoredTensor>(&value.leaf)) {
    sample.push_back({name, *tensor});
  }
  for (const SavedValue& child : value.children) {
    add_leaves(child, name.empty() ? child.key : name + '.' + child.key, sample);
  }
}

void add_file(const fs::path& file, const std::string& name, DumpedSample& sample) {
  const Bytes bytes = map_file(file);
  naming_errors(file.string(), [&] {
    if (is_container(file) || suffix_of(file) == ".npy") {
      const SavedValue value = read_tensors(bytes);
      const bool repeats_a_name = std::ranges::any_of(value.children, [&](const SavedValue& child) {
        return std::ranges::count(sample, child.key, &DumpedTensor::name) > 0;
      });
      add_leaves(value, value.kind == SavedValue::Kind::Dict && !repeats_a_name ? "" : name,
                 sample);
    } else {
      sample.push_back({name, {DType::UInt8, {std::ssize(bytes.view)}, {1}, 0, bytes}, true});
    }
  });
}

// One of Polygraphy's IterationResults. Each tensor is a .npy or .pt file in base64.
DumpedSample read_iteration(const Json& iteration) {
  DumpedSample sample;
  for (const auto& [name, entry] : iteration.at("outputs").items()) {
    const Json& values = entry.at("values");
    std::string bytes;
    if (!absl::Base64Unescape(
            values.at(values.contains("array") ? "array" : "tensor").get_ref<const std::string&>(),
            &bytes)) {
      fail<Damaged>("the tensor \"{}\" is not in base64", name);
    }
    add_leaves(read_tensors(Bytes::holding(std::move(bytes))), name, sample);
  }
  return sample;
}

std::vector<DumpedSample> read_polygraphy(const fs::path& file,
                                          std::vector<std::string>& warnings) {
  const Bytes bytes = map_file(file);
  std::vector<DumpedSample> samples;
  naming_errors(file.string(), [&] {
    try {
      const Json json = Json::parse(bytes.view);
      if (!json.contains("lst")) {
        samples.push_back(read_iteration(json));
        return;
      }
      const Json& runner = json["lst"].at(0);
      for (const Json& iteration : runner.at(1)) samples.push_back(read_iteration(iteration));
      if (json["lst"].size() > 1) {
        warnings.push_back(fmt::format("{}: holds {} runners, and only the first, {}, is used.",
                                       file.string(), json["lst"].size(), runner.at(0).dump()));
      }
    } catch (const Json::exception&) {
      fail("is not what `polygraphy run --save-outputs` writes, or is cut short. Save it again.");
    }
  });
  if (samples.empty()) fail("{}: holds no sample. Record the device again.", file.string());
  return samples;
}

}  // namespace

Dump::Dump(const fs::path& path, std::size_t samples) : entries_{path} {
  if (!is_folder(path)) {
    map_file(path);
    if (is_json(path)) loaded_ = read_polygraphy(path, warnings_);
    return;
  }
  const std::vector<fs::path> entries = visible_entries<fs::directory_iterator>(path);
  const auto those = [&](const auto& is_wanted) {
    std::vector<fs::path> wanted;
    std::ranges::copy_if(entries, std::back_inserter(wanted), is_wanted);
    return wanted;
  };
  const std::vector<fs::path> single = those([](const fs::path& entry) {
    return !is_folder(entry) && !is_container(entry) && !is_text(entry);
  });
  entries_ = those(is_container);
  if (entries_.empty() && samples == 1 && !single.empty()) entries_ = {path};
  if (entries_.empty()) entries_ = those(is_folder);
  if (entries_.empty()) entries_ = single;
  if (entries_.empty()) entries_ = those(is_json);
  if (entries_.empty()) {
    fail(
        "{}: holds no dump. Save each sample's tensors there, as with numpy.savez(\"000.npz\", "
        "**tensors).",
        path.string());
  }
}

std::string Dump::name(std::size_t index) const {
  return loaded_.empty() ? entries_.at(index).string()
                         : fmt::format("{} (iteration {})", entries_[0].string(), index);
}

DumpedSample Dump::read(std::size_t index) const {
  if (!loaded_.empty()) return loaded_.at(index);
  const fs::path& entry = entries_.at(index);
  DumpedSample sample;
  if (is_folder(entry)) {
    // Some tools turn the slashes in a name into folders.
    for (const fs::path& file : visible_entries<fs::recursive_directory_iterator>(entry)) {
      if (is_folder(file) || is_text(file)) continue;
      add_file(file, file.lexically_relative(entry).string(), sample);
    }
  } else if (is_json(entry)) {
    std::vector<std::string> ignored;
    sample = read_polygraphy(entry, ignored)[0];
  } else {
    add_file(entry, "(unnamed)", sample);
  }
  return sample;
}

}  // namespace twinlens
