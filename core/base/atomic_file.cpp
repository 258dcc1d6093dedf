#include "core/base/atomic_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/base/error.h"

namespace twinlens {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const fs::path& path, int code) {
  fail("{}: cannot be written ({}). Choose another place.", path.string(),
       std::generic_category().message(code));
}

// A pipe or a device, such as /dev/stdout, is written to and never replaced.
bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

// Returns 0 or the system's error code.
int write_content(const fs::path& path, int flags, std::string_view content) {
  const int file = ::open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666);
  if (file < 0) return errno;
  int code = 0;
  while (code == 0 && !content.empty()) {
    const ssize_t written = ::write(file, content.data(), content.size());
    if (written >= 0) {
      content.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno != EINTR) {
      code = errno;
    }
  }
  if (code == 0 && ::fsync(file) != 0 && errno != EINVAL) code = errno;
  if (::close(file) != 0 && code == 0) code = errno;
  return code;
}

}  // namespace

void check_writable(const fs::path& path) {
  if (is_stream(path)) return;
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) refuse(path, EISDIR);
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  if (::access(folder.c_str(), W_OK) != 0) refuse(path, errno);
}

void check_not_an_input(const fs::path& path, std::span<const fs::path> inputs) {
  for (const fs::path& input : inputs) {
    std::error_code ignored;
    if (fs::equivalent(path, input, ignored)) {
      fail("{}: is one of the files being compared, and would be lost. Choose another name.",
           path.string());
    }
  }
}

void write_file(const fs::path& path, std::string_view content) {
  check_writable(path);
  if (is_stream(path)) {
    if (const int code = write_content(path, O_APPEND, content)) refuse(path, code);
    return;
  }
  std::error_code ignored;
  const fs::path resolved = fs::weakly_canonical(path, ignored);  // A link stays a link.
  const fs::path& target = resolved.empty() ? path : resolved;
  const fs::path draft = target.parent_path() / fmt::format(".twinlens-{}.part", ::gettid());
  int code = write_content(draft, O_CREAT | O_TRUNC | O_NOFOLLOW, content);
  if (code == 0 && ::rename(draft.c_str(), target.c_str()) != 0) code = errno;
  if (code != 0) {
    fs::remove(draft, ignored);
    refuse(path, code);
  }
}

}  // namespace twinlens
