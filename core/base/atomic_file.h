// Writes a file whole or not at all.
#pragma once

#include <filesystem>
#include <string_view>

namespace twinlens {

// Throws now what `write_file` would throw after a long run: no such folder, or no permission.
void check_writable(const std::filesystem::path& path);

// On failure, whatever was at `path` is still there.
void write_file(const std::filesystem::path& path, std::string_view content);

}  // namespace twinlens
