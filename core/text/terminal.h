// Reports as text for a terminal.
#pragma once

#include <string>

#include "core/results/report.h"

namespace twinlens {

// What `compare` prints. For each candidate: its verdict, its outputs, any diagnosis, its
// `most_rows` worst pairs and quantizers, and its unmatched nodes.
std::string comparison_text(const Report& report, std::size_t most_rows);

// What `diff` prints: for each candidate, its verdict and a line for each place that differs.
std::string diff_text(const Report& report);

// What `inspect` prints: a model's inputs, outputs and operators.
std::string model_text(const ModelInfo& model);

// What a repair wrote, and its steps.
std::string repair_text(const Repair& repair);

}  // namespace twinlens
