// The files that are being written, so that a program that is interrupted can take them away.
#pragma once

#include <filesystem>

namespace twinlens {

// Removes its file when it goes, unless that was renamed.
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

// A signal handler may call this.
void discard_drafts();

}  // namespace twinlens
