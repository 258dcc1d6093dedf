#include "app/process.h"

#include <malloc.h>
#include <unistd.h>
#include <csignal>
#include "app/commands.h"
#include "core/base/drafts.h"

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

[[noreturn]] void stop(std::string_view message, int code) {
  discard_drafts();
  [[maybe_unused]] const ssize_t ignored = ::write(STDERR_FILENO, message.data(), message.size());
  ::_exit(code);
}

extern "C" void on_interrupt(int signal) {
  stop("\ntwinlens: interrupted. No file was left half written.\n", 128 + signal);
}

// Reading a mapped file beyond its new end.
extern "C" void on_bus_error(int /*signal*/) {
  stop(
      "\ntwinlens: a model or a sample was overwritten while it was being read. Open it again once "
      "it is saved.\n",
      BadInput);
}

void handle(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  ::sigaction(signal, &action, nullptr);
}

}  // namespace

void prepare_process() {
  reuse_buffers();
  handle(SIGINT, on_interrupt);
  handle(SIGTERM, on_interrupt);
  handle(SIGBUS, on_bus_error);
  handle(SIGXFSZ, SIG_IGN);  // The write fails instead, and says so.
}

}  // namespace twinlens
