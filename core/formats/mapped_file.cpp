#include "core/formats/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include "core/base/error.h"
#include "core/base/paging.h"

namespace twinlens {
namespace {

std::atomic<std::size_t> failures = 0;

// Maps a page of zeros over the address that could not be read, so that the read can be retried.
extern "C" void on_bus_error(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  const auto page = static_cast<std::size_t>(::getpagesize());
  char* start = static_cast<char*>(fault->si_addr) -
                (reinterpret_cast<std::uintptr_t>(fault->si_addr) % page);
  ++failures;
  if (fault->si_code != BUS_ADRERR ||
      ::mmap(start, page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
          MAP_FAILED) {
    std::abort();
  }
}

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
    if (code == ENOMEM) fail("{}: cannot be read. {}", path.string(), explain(std::bad_alloc()));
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
  if (std::get_deleter<Unmapper>(part.owner) != nullptr) release_pages(part.view);
}

void survive_failed_reads() {
  struct sigaction action{};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  ::sigaction(SIGBUS, &action, nullptr);
}

std::size_t failed_reads() { return failures; }

FileStamp stamp_of(const std::filesystem::path& path) {
  std::error_code ignored;
  return {std::filesystem::last_write_time(path, ignored),
          std::filesystem::file_size(path, ignored)};
}

}  // namespace twinlens
