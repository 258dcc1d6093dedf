#include "core/base/output_path.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <string>
#include <system_error>

#include "core/base/error.h"
#include "core/base/number_text.h"

namespace twinlens {
namespace {

namespace fs = std::filesystem;

constexpr int max_links = 40;  // As many as Linux follows.
constexpr std::size_t bytes_to_recognise = 4096;

// The start of a regular file. Empty for anything else, since reading a pipe would block.
std::string first_bytes(const fs::path& path) {
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return {};
  std::string bytes(bytes_to_recognise, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(bytes.data(), std::ssize(bytes));
  bytes.resize(static_cast<std::size_t>(file.gcount()));
  return bytes;
}

// Whether the bytes hold a control character that no text has. Zip archives, pickles, arrays, ONNX
// files and pictures all have one in their header.
bool is_binary(std::string_view bytes) {
  return std::ranges::any_of(bytes, [](unsigned char byte) { return byte < '\t'; });
}

bool is_same_file(const fs::path& first, const fs::path& second) {
  std::error_code ignored;
  return fs::equivalent(first, second, ignored);
}

bool is_in_folder(const fs::path& path, const fs::path& folder) {
  std::error_code ignored;
  return std::ranges::any_of(
      fs::directory_iterator(folder, ignored),
      [&](const fs::directory_entry& entry) { return is_same_file(path, entry.path()); });
}

bool is_same_place(const Destination& first, const Destination& second) {
  if (first.descriptor && second.descriptor) return first.descriptor == second.descriptor;
  if (std::error_code ignored; fs::is_character_file(first.path, ignored)) return false;
  return first.path == second.path || is_same_file(first.path, second.path);
}

}  // namespace

Destination locate_output(const fs::path& path) {
  std::error_code ignored;
  const fs::path open_files = fs::canonical("/proc/self/fd", ignored);
  fs::path current = fs::absolute(path, ignored);
  // Links are followed one at a time. Resolving them all would skip past /proc/self/fd, to the file
  // that the shell has opened, and would not follow a link to a file that does not exist yet.
  for (int links = 0; links < max_links; ++links) {
    const fs::path folder = fs::canonical(current.parent_path(), ignored);
    if (folder.empty()) break;
    current = folder / current.filename();
    if (folder == open_files) {
      return {current, parse_number<int>(current.filename().string()), true};
    }
    if (!fs::is_symlink(current, ignored)) break;
    current = folder / fs::read_symlink(current, ignored);
  }
  return {current, std::nullopt, fs::is_other(path, ignored)};
}

void fail_to_write(const fs::path& path, int code) {
  fail("{}: cannot be written ({}). Choose another place.", path.string(),
       std::generic_category().message(code));
}

void check_writable(const fs::path& path, std::string_view signature) {
  if (path.empty()) fail("The path of the file to write is empty. Name a file.");
  const Destination place = locate_output(path);
  if (place.descriptor) {
    const int flags = ::fcntl(*place.descriptor, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) fail_to_write(path, EBADF);
  }
  if (place.is_stream) return;
  if (std::error_code ignored; fs::is_directory(path, ignored)) fail_to_write(path, EISDIR);
  if (::access(place.path.parent_path().c_str(), W_OK) != 0) fail_to_write(path, errno);
  if (::access(place.path.c_str(), R_OK | W_OK) != 0 && errno != ENOENT) fail_to_write(path, errno);
  const std::string earlier = first_bytes(place.path);
  if (is_binary(earlier) && (signature.empty() || !earlier.starts_with(signature))) {
    fail(
        "{}: holds a model, a sample or other binary data, which would be lost. Choose another "
        "name, or delete the file first.",
        path.string());
  }
}

void check_not_an_input(const fs::path& path, std::span<const fs::path> inputs) {
  for (const fs::path& input : inputs) {
    // A report that was written among the samples is no sample, and may be written again.
    if (is_same_file(path, input) || (is_binary(first_bytes(path)) && is_in_folder(path, input))) {
      fail("{}: is one of the files being compared, and would be lost. Choose another name.",
           path.string());
    }
  }
}

void check_distinct(std::span<const fs::path> outputs) {
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    for (const fs::path& earlier : outputs.first(at)) {
      if (is_same_place(locate_output(earlier), locate_output(outputs[at]))) {
        fail("{}: two outputs would be written there. Give each a file of its own.",
             outputs[at].string());
      }
    }
  }
}

}  // namespace twinlens
