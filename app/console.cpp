#include "app/console.h"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <iostream>

#include <QString>
#include <QtEnvironmentVariables>
#include <utility>
#include "core/base/atomic_file.h"
#include "core/base/error.h"
#include "core/base/number_text.h"
#include "core/base/printable.h"

namespace twinlens {
namespace {

bool is_terminal() { return ::isatty(STDERR_FILENO) != 0; }

void clear_progress() {
  if (is_terminal()) std::cerr << "\r\x1b[K";
}

using Clock = std::chrono::steady_clock;

std::string stage_text(const std::string& stage, double fraction) {
  return printable(stage) + (fraction < 0 ? "" : fmt::format(" ({:.0f}%)", 100 * fraction));
}

Progress rewritten_line() {
  return {.listener = [last = Clock::now()](const std::string& stage, double fraction) mutable {
    if (Clock::now() - last < std::chrono::milliseconds(100)) return;
    last = Clock::now();
    clear_progress();
    std::cerr << stage_text(stage, fraction);
  }};
}

Progress logged_lines() {
  const std::chrono::duration<double> pause(
      parse_number<double>(qEnvironmentVariable("TWINLENS_PROGRESS_SECONDS").toStdString())
          .value_or(5));
  return {.listener = [pause, last = Clock::now(), has_begun = false](const std::string& stage,
                                                                      double fraction) mutable {
    const bool begins = fraction >= 0 && !std::exchange(has_begun, true);
    if (!begins && Clock::now() - last < pause) return;
    last = Clock::now();
    std::cerr << "progress: " + stage_text(stage, fraction) + '\n';
  }};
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

Progress console_progress() { return is_terminal() ? rewritten_line() : logged_lines(); }

}  // namespace twinlens
