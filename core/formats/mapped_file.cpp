#include "core/formats/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/base/error.h"

namespace twinlens {
namespace {

struct Unmapper {
  std::size_t size;
  void operator()(void* start) const { ::munmap(start, size); }
};

std::size_t offset_in_file(const Bytes& part) {
  return static_cast<std::size_t>(part.view.data() - static_cast<const char*>(part.owner.get()));
}

}  // namespace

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
  return {std::shared_ptr<void>(address, Unmapper{size}),
          {static_cast<const char*>(address), size}};
}

std::size_t mapped_after(const Bytes& part) {
  const auto* mapping = std::get_deleter<Unmapper>(part.owner);
  return mapping == nullptr ? 0 : mapping->size - offset_in_file(part) - part.view.size();
}

void drop_pages(const Bytes& part) {
  if (std::get_deleter<Unmapper>(part.owner) == nullptr) return;
  const std::size_t before =
      offset_in_file(part) % static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  ::madvise(const_cast<char*>(part.view.data() - before), before + part.view.size(), MADV_DONTNEED);
}

FileStamp stamp_of(const std::filesystem::path& path) {
  std::error_code ignored;
  return {std::filesystem::last_write_time(path, ignored),
          std::filesystem::file_size(path, ignored)};
}

}  // namespace twinlens
