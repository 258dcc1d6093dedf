// Says in words how a model's outputs and their parts compare.
#pragma once

#include <string>
#include <vector>

#include "core/results/report.h"

namespace twinlens {

// "output 1", "output 1 (scores)" or "number 0".
std::string output_label(const Structure& structure, std::size_t output);

// The same within a sentence: "the output" if there is only one, or "part 1 of output 0".
std::string place_label(const Structure& structure, const OutputPlace& place);

// "part 1 (head.scores)"
std::string part_label(const Measurement& output, std::size_t part);

// "channel 4 of 84 on axis 1: 2.1 dB"; empty if the output has no channels.
std::string worst_channel_text(const Measurement& output);

// "97.5% equal", for integers that have an SQNR too; otherwise empty.
std::string also_equal_text(const Measurement& output);

// A sentence for each output that may not be the same quantity in both models.
std::vector<std::string> output_cautions(const Structure& structure);

// Says that this output does not reach the threshold, and why.
std::string shortfall_text(const Comparison& comparison, std::size_t output, double threshold_db);

}  // namespace twinlens
