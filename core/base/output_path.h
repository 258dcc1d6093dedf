// Where an output path leads, and whether writing there would destroy something of the user's.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

namespace twinlens {

// The place that an output path names, once its symbolic links are followed.
struct Destination {
  std::filesystem::path path;  // Absolute. The file need not exist.
  // Set if the path names one of the program's open files, as /dev/stdout and /dev/fd/3 do.
  std::optional<int> descriptor;
  // An open file, a pipe or a device, which is written to and never replaced.
  bool is_stream = false;
};

// Finds the place that `path` names.
Destination locate_output(const std::filesystem::path& path);

// Throws the Error for a write to `path` that failed with this errno.
[[noreturn]] void fail_to_write(const std::filesystem::path& path, int code);

// Throws Error if `path` cannot be written, or holds a binary file, as every model and sample is.
// An output that is binary itself gives its `signature`, such as "%PDF", and may replace a file
// that starts with it. Call this before a long run, so that the run does not fail at its very end.
void check_writable(const std::filesystem::path& path, std::string_view signature = {});

// Throws Error if the output `path` is one of `inputs`, or is a sample in one that is a folder.
void check_not_an_input(const std::filesystem::path& path,
                        std::span<const std::filesystem::path> inputs);

// Throws Error if two of the outputs lead to the same place. A device such as /dev/null may be
// shared.
void check_distinct(std::span<const std::filesystem::path> outputs);

}  // namespace twinlens
