#include "core/base/atomic_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <string>

#include "core/base/drafts.h"
#include "core/base/output_path.h"

namespace twinlens {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t signature_size = 4;

// Gives the open `file` the owner, group, mode and access list of the file at `earlier`, if there
// is one. Each is copied as far as the user and the file system allow.
void copy_permissions(const fs::path& earlier, int file) {
  struct stat status{};
  if (::stat(earlier.c_str(), &status) != 0) return;
  if (::fchown(file, status.st_uid, status.st_gid) != 0) {
    [[maybe_unused]] const int ignored = ::fchown(file, static_cast<uid_t>(-1), status.st_gid);
  }
  constexpr const char* access_list = "system.posix_acl_access";
  std::string entries(std::size_t{1} << 16U, '\0');
  if (const ssize_t size = ::getxattr(earlier.c_str(), access_list, entries.data(), entries.size());
      size > 0) {
    ::fsetxattr(file, access_list, entries.data(), static_cast<std::size_t>(size), 0);
  } else {
    ::fremovexattr(file, access_list);  // The folder may have given the new file a list.
  }
  ::fchmod(file, status.st_mode & ACCESSPERMS);
}

// Writes the content to the open `file`, flushes it to disk and closes it. Error messages name
// `shown`, the path that the user gave, since `file` may be a temporary file.
void write_content(int file, const fs::path& shown,
                   const std::function<void(const Sink&)>& produce) {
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

void write_output(const fs::path& path, std::string_view signature,
                  const std::function<void(const Sink&)>& produce) {
  check_writable(path, signature);
  const Destination place = locate_output(path);
  if (place.is_stream) {
    // A copy of a descriptor shares its position, so the content follows what was printed before.
    write_content(place.descriptor ? ::fcntl(*place.descriptor, F_DUPFD_CLOEXEC, 0)
                                   : ::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_APPEND),
                  path, produce);
    return;
  }
  const Draft draft(place.path.parent_path() / fmt::format(".twinlens-{}.part", ::gettid()));
  const int file =
      ::open(draft.path().c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_TRUNC | O_NOFOLLOW, 0666);
  if (file >= 0) copy_permissions(place.path, file);
  write_content(file, path, produce);
  if (::rename(draft.path().c_str(), place.path.c_str()) != 0) fail_to_write(path, errno);
}

}  // namespace

void write_file(const fs::path& path, std::string_view content) {
  write_output(path, content.substr(0, signature_size), [&](const Sink& sink) { sink(content); });
}

void stream_file(const fs::path& path, const std::function<void(const Sink&)>& produce) {
  write_output(path, {}, produce);
}

}  // namespace twinlens
