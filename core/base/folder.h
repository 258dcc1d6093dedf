// Lists a folder as a user sees it.
#pragma once

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <vector>

#include "core/base/error.h"

namespace twinlens {

// Whether a file manager hides the entry, or an archiver has added it.
inline bool is_hidden(const std::filesystem::path& entry) {
  return entry.filename().string().starts_with('.') || entry.filename() == "__MACOSX";
}

// The entries in name order, with numbers by their value. Throws Error if they cannot be read.
template <typename Iterator = std::filesystem::directory_iterator>
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder) {
  std::error_code problem;
  std::vector<std::filesystem::path> entries(Iterator(folder, problem), {});
  if (problem) {
    fail("{}: cannot be read ({}). Check its permissions.", folder.string(), problem.message());
  }
  std::ranges::sort(
      entries, [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return entries;
}

}  // namespace twinlens
