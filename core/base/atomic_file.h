// Writes a file atomically: the file is either complete or unchanged.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace twinlens {

// Writes `content` to a temporary file, then renames that file to `path`. A file that is replaced
// keeps its permissions. An open file such as /dev/stdout, a pipe or a device is written to
// directly. On failure, or where `check_writable` refuses, it throws Error and leaves `path`
// unchanged.
void write_file(const std::filesystem::path& path, std::string_view content);

// A callback that receives a file's content, one chunk per call.
using Sink = std::function<void(std::string_view)>;

// Like `write_file`, for text too large to hold in memory: `produce` passes it to the sink in
// chunks.
void stream_file(const std::filesystem::path& path,
                 const std::function<void(const Sink&)>& produce);

}  // namespace twinlens
