// Writes a file atomically: the file is either complete or unchanged.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string_view>

namespace twinlens {

// Throws Error if `path` is a folder, or if its folder is missing or not writable. Call it before a
// long run, so that the run does not fail at its very end.
void check_writable(const std::filesystem::path& path);

// Throws Error if the output `path` is the same file as one of `inputs`, which it would overwrite.
void check_not_an_input(const std::filesystem::path& path,
                        std::span<const std::filesystem::path> inputs);

// Writes `content` to a temporary file, then renames that file to `path`. On failure it throws
// Error and leaves `path` unchanged. A pipe or a device is written to directly.
void write_file(const std::filesystem::path& path, std::string_view content);

// A callback that receives a file's content, one chunk per call.
using Sink = std::function<void(std::string_view)>;

// Like `write_file`, for content too large to hold in memory: `produce` passes it to the sink in
// chunks.
void stream_file(const std::filesystem::path& path,
                 const std::function<void(const Sink&)>& produce);

}  // namespace twinlens
