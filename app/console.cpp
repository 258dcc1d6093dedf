#include "app/console.h"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <iostream>

#include "core/base/atomic_file.h"
#include "core/base/error.h"
#include "core/base/printable.h"

namespace twinlens {
namespace {

bool shows_progress() { return ::isatty(STDERR_FILENO) != 0; }

void clear_progress() {
  if (shows_progress()) std::cerr << "\r\x1b[K";
}

}  // namespace

void print_result(std::string_view text) {
  clear_progress();
  if (!(std::cout << text << std::flush)) {
    fail("Standard output cannot be written. Check where it goes.");
  }
}

void print_message(std::string_view text) {
  clear_progress();
  std::cerr << printable(text, true) << '\n';
}

void print_warnings(const Report& report) {
  for (const std::string& warning : report.warnings) print_message("warning: " + warning);
}

bool is_standard_output(const std::filesystem::path& path) { return path == "-"; }

void write_result(const std::filesystem::path& path, std::string_view content) {
  if (is_standard_output(path)) {
    print_result(content);
  } else {
    write_file(path, content);
  }
}

Progress console_progress() {
  if (!shows_progress()) return {};
  using Clock = std::chrono::steady_clock;
  return {.listener = [last = Clock::now()](const std::string& stage, double fraction) mutable {
    if (Clock::now() - last < std::chrono::milliseconds(100)) return;
    last = Clock::now();
    clear_progress();
    std::cerr << printable(stage)
              << (fraction < 0 ? "" : fmt::format(" ({:.0f}%)", 100 * fraction));
  }};
}

}  // namespace twinlens
