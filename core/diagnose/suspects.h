// Finds the few quantizers that a finding could blame, in far fewer runs than one for each.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/results/report.h"

namespace twinlens {

// The quantizers that are bypassed as one: a group, or a single one.
using Unit = std::vector<std::size_t>;

// The changes that bypass these units together.
ChangeSet bypassing_units(std::span<const Unit> units);

// Runs each variant on the samples of the diagnosis's baseline, and gives its outputs.
using RunVariants = std::function<std::vector<OutputFigures>(const std::vector<ChangeSet>&)>;

// A finding needs a gain of 3 dB, and a set gains about as much as its best member or more. So a
// set that gains clearly less clears all its members in one run, and any other is split in two.
// The units with the highest estimates are tried alone from the start. Returns all that were.
std::vector<Unit> find_suspects(const Comparison& comparison, const RunVariants& run);

// Writes the figures of these units' runs into their quantizers' effects.
void record_bypasses(std::span<const Unit> units, std::span<const OutputFigures> outputs,
                     const ModelInfo& model, Sensitivity& sensitivity);

// Whether more samples could change a finding or the order of two. `gains[unit]` holds the unit's
// gain on all samples, and then its gains with each sample left out in turn.
bool is_undecided(std::span<const std::vector<double>> gains);

}  // namespace twinlens
