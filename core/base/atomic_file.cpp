#include "core/base/atomic_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/base/drafts.h"
#include "core/base/error.h"

namespace twinlens {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const fs::path& path, int code) {
  fail("{}: cannot be written ({}). Choose another place.", path.string(),
       std::generic_category().message(code));
}

// A pipe or a device, such as /dev/stdout, is written to and never replaced.
bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

// Opens `path` with the extra `flags`, writes the content and flushes it to disk. Error messages
// name `shown`, the path that the user gave, since `path` may be a temporary file.
void write_content(const fs::path& path, int flags, const fs::path& shown,
                   const std::function<void(const Sink&)>& produce) {
  const int file = ::open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666);
  if (file < 0) fail_to_write(shown, errno);
  try {
    produce([&](std::string_view content) {
      while (!content.empty()) {
        const ssize_t written = ::write(file, content.data(), content.size());
        if (written < 0 && errno != EINTR) fail_to_write(shown, errno);
        content.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
      }
    });
    if (::fsync(file) != 0 && errno != EINVAL) fail_to_write(shown, errno);
  } catch (...) {
    ::close(file);
    throw;
  }
  if (::close(file) != 0) fail_to_write(shown, errno);
}

}  // namespace

void check_writable(const fs::path& path) {
  if (is_stream(path)) return;
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) fail_to_write(path, EISDIR);
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  if (::access(folder.c_str(), W_OK) != 0) fail_to_write(path, errno);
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
  stream_file(path, [&](const Sink& sink) { sink(content); });
}

void stream_file(const fs::path& path, const std::function<void(const Sink&)>& produce) {
  check_writable(path);
  if (is_stream(path)) {
    write_content(path, O_APPEND, path, produce);
    return;
  }
  std::error_code ignored;
  // If `path` is a symbolic link, replace the link's target and keep the link.
  const fs::path resolved = fs::weakly_canonical(path, ignored);
  const fs::path& target = resolved.empty() ? path : resolved;
  const Draft draft(target.parent_path() / fmt::format(".twinlens-{}.part", ::gettid()));
  write_content(draft.path(), O_CREAT | O_TRUNC | O_NOFOLLOW, path, produce);
  if (::rename(draft.path().c_str(), target.c_str()) != 0) fail_to_write(path, errno);
}

}  // namespace twinlens
