// Results go to standard output; progress, warnings and errors to standard error.
#pragma once

#include <string>
#include <string_view>

#include "core/base/progress.h"
#include "core/results/report.h"

namespace twinlens {

// Throws Error if it cannot be written.
void print_result(std::string_view text);
void print_message(std::string_view text);
void print_warnings(const Report& report);

// One line that rewrites itself, shown only on a terminal.
Progress console_progress();

}  // namespace twinlens
