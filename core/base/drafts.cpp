#include "core/base/drafts.h"

#include <unistd.h>
#include <array>
#include <atomic>
#include <filesystem>

namespace twinlens {
namespace {

// The paths of the live drafts; null marks a free slot. A signal handler reads them, so there is no
// lock. There are more slots than threads that write files.
std::array<std::atomic<const char*>, 8> drafts;

// Stores `after` in the first slot that holds `before`.
void replace_one(const char* before, const char* after) {
  for (std::atomic<const char*>& slot : drafts) {
    if (const char* expected = before; slot.compare_exchange_strong(expected, after)) return;
  }
}

}  // namespace

Draft::Draft(std::filesystem::path path) : path_(std::move(path)) {
  replace_one(nullptr, path_.c_str());
}

Draft::~Draft() {
  ::unlink(path_.c_str());
  replace_one(path_.c_str(), nullptr);
}

void discard_drafts() {
  for (const std::atomic<const char*>& slot : drafts) {
    if (const char* path = slot.load()) ::unlink(path);
  }
}

}  // namespace twinlens
