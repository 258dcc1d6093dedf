#include "app/process.h"

#include <malloc.h>
#include <unistd.h>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include "core/base/drafts.h"
#include "core/formats/mapped_file.h"

namespace twinlens {
namespace {

// Each sample frees and asks for the same large buffers. Handing them back to the system would
// cost a page fault for every page, every time.
void reuse_buffers() {
  constexpr int largest_reused = 32 << 20;
  // NOLINTBEGIN(concurrency-mt-unsafe): there is no other thread yet.
  ::mallopt(M_MXFAST, 0);  // Merging these bins later costs more than they save, on a large graph.
  ::mallopt(M_MMAP_THRESHOLD, largest_reused);
  ::mallopt(M_TRIM_THRESHOLD, 2 * largest_reused);
  // NOLINTEND(concurrency-mt-unsafe)
}

// libzip converts each entry's date. Without TZ, glibc looks at the zone's file each time, under a
// lock that both models' readers wait for.
void name_time_zone() {
  ::setenv("TZ", ":/etc/localtime", 0);  // NOLINT(concurrency-mt-unsafe): there is one thread yet.
}

std::atomic<bool> is_polled = false;
std::atomic<bool> is_interrupted = false;

void print_from_handler(std::string_view message) {
  [[maybe_unused]] const ssize_t ignored = ::write(STDERR_FILENO, message.data(), message.size());
}

extern "C" void on_interrupt(int signal) {
  if (signal == SIGINT && is_polled && !is_interrupted.exchange(true)) {
    print_from_handler(
        "\ntwinlens: saving what is finished. Press Ctrl-C again to stop at once.\n");
    return;
  }
  discard_drafts();
  print_from_handler("\ntwinlens: interrupted. No file was left half written.\n");
  ::_exit(128 + signal);
}

void handle(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  ::sigaction(signal, &action, nullptr);
}

}  // namespace

void prepare_process() {
  reuse_buffers();
  name_time_zone();
  handle(SIGINT, on_interrupt);
  handle(SIGTERM, on_interrupt);
  survive_failed_reads();
  handle(SIGXFSZ, SIG_IGN);  // The write fails instead, and says so.
}

bool poll_interrupt() {
  is_polled = true;
  return is_interrupted;
}

void stop_polling_interrupt() { is_polled = false; }

}  // namespace twinlens
