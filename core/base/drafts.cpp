#include "core/base/drafts.h"

#include <unistd.h>
#include <array>
#include <atomic>
#include <filesystem>

namespace twinlens {
namespace {

// More than there are threads that write.
std::array<std::atomic<const char*>, 8> drafts;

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
