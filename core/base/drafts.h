// Tracks partly written files, so that an interrupted program can delete them.
#pragma once

#include <filesystem>

namespace twinlens {

// Owns the path of a temporary file. The destructor deletes the file, so rename the file to keep
// it.
class Draft {
 public:
  explicit Draft(std::filesystem::path path);
  ~Draft();
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// Deletes the file of every live `Draft`. Safe to call from a signal handler.
void discard_drafts();

}  // namespace twinlens
