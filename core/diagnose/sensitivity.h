// Decides which runs measure each quantizer's effect on the outputs, and reads their results.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/results/report.h"

namespace twinlens {

// The runs of a sensitivity sweep, each of which bypasses some of a candidate's quantizers.
class SensitivityRuns {
 public:
  // Bypasses each quantizer and each group. With `isolate`, also leaves each as the only one
  // active.
  SensitivityRuns(const Structure& structure, bool isolate);

  // The changes that make each run.
  const std::vector<ChangeSet>& variants() const { return variants_; }

  // Sorts the outputs of those runs, given in the same order, by quantizer.
  std::vector<QuantizerEffect> effects(std::span<const OutputFigures> outputs) const;

 private:
  void add_isolations(const Structure& structure);

  std::vector<ChangeSet> variants_;  // The first ones bypass one quantizer each.
  // For each quantizer, the index of a variant, or `none`.
  std::vector<std::size_t> group_variant_;
  std::vector<std::size_t> isolation_variant_;
};

// What a change, such as bypassing a quantizer, does to one output or part.
struct Gain {
  OutputPlace place;
  double db =
      0;  // By how much the noise falls, or the KL divergence if the objective goes by that.
  Sqnr with;
  Sqnr without;
  std::optional<double> metric_without;  // The objective's metric, with the change.
};

// The gains of a changed run over the sweep's baseline, at each output and part that the objective
// goes by, the largest first.
std::vector<Gain> gains_in(const Diagnosis& diagnosis, const OutputFigures& changed);

// The gain at one place, if both runs have a figure there.
std::optional<Gain> gain_at(const OutputFigures& baseline, const OutputFigures& changed,
                            const OutputPlace& place);

// Those gains for bypassing the quantizer with its group. They are empty if sensitivity was not
// measured.
std::vector<Gain> gains_of(const Diagnosis& diagnosis, std::size_t quantizer);

// The largest of those gains, in dB.
std::optional<double> gain_of(const Diagnosis& diagnosis, std::size_t quantizer);

// An SQNR as a finite number. Identical tensors count as 140 dB, the noise of float32 itself.
double bounded_db(const Sqnr& sqnr);

}  // namespace twinlens
