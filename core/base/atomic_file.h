// Writes a file whole or not at all.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string_view>

namespace twinlens {

// Throws now what `write_file` would throw after a long run: no such folder, or no permission.
void check_writable(const std::filesystem::path& path);

// Throws if `path` is one of the files that its content is made from.
void check_not_an_input(const std::filesystem::path& path,
                        std::span<const std::filesystem::path> inputs);

// On failure, whatever was at `path` is still there.
void write_file(const std::filesystem::path& path, std::string_view content);

// The same, for content that comes in pieces.
using Sink = std::function<void(std::string_view)>;
void stream_file(const std::filesystem::path& path,
                 const std::function<void(const Sink&)>& produce);

}  // namespace twinlens
