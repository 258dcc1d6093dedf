// Results go to standard output; progress, warnings and errors to standard error.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "core/base/progress.h"
#include "core/results/report.h"

namespace twinlens {

// Throws Error if it cannot be written.
void print_result(std::string_view text);
void print_message(std::string_view text);
void print_warnings(const Report& report);

// Whether an output's path is "-". Standard output then carries that output and nothing else.
bool is_standard_output(const std::filesystem::path& path);
// Writes an output to its file, or prints it if its path is "-".
void write_result(const std::filesystem::path& path, std::string_view content);

// On a terminal, one line that rewrites itself. Anywhere else, such as in a CI log, a line that
// starts with "progress: " when the samples start, and then every few seconds.
Progress console_progress();

}  // namespace twinlens
