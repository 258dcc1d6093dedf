#include "core/formats/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/base/error.h"

namespace twinlens {

Bytes map_file(const std::filesystem::path& path) {
  const auto refuse = [&](int code) {
    if (code == ENOENT) fail("{}: no such file. Check the path.", path.string());
    fail("{}: cannot be read ({}). Check the path and its permissions.", path.string(),
         std::generic_category().message(code));
  };
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) refuse(errno);
  struct stat status{};
  const bool regular = ::fstat(file, &status) == 0 && S_ISREG(status.st_mode);
  const auto size = static_cast<std::size_t>(regular ? status.st_size : 0);
  void* address = size == 0 ? nullptr : ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  const int code = errno;
  ::close(file);
  if (!regular) {
    fail("{}: is {}, not a file. Name the saved file itself.", path.string(),
         S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
  }
  if (size == 0) return {nullptr, ""};
  if (address == MAP_FAILED) refuse(code);
  return {std::shared_ptr<void>(address, [size](void* start) { ::munmap(start, size); }),
          {static_cast<const char*>(address), size}};
}

FileStamp stamp_of(const std::filesystem::path& path) {
  std::error_code ignored;
  return {std::filesystem::last_write_time(path, ignored),
          std::filesystem::file_size(path, ignored)};
}

}  // namespace twinlens
