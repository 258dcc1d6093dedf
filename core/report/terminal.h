// Reports as text for a terminal.
#pragma once

#include <string>

#include "core/report/report.h"

namespace twinlens {

// For each candidate: its outputs, its `most_rows` worst pairs, and what is unmatched.
std::string comparison_text(const Report& report, std::size_t most_rows);

// For each candidate, a line for each change.
std::string diff_text(const Report& report);

// A model's inputs, outputs and operators.
std::string model_text(const ModelInfo& model);

}  // namespace twinlens
