#include "core/report/likeness.h"

#include <algorithm>
#include <cmath>
#include "core/report/evidence.h"
#include "core/report/findings.h"
#include "core/report/wording.h"

namespace twinlens {
namespace {

bool is_same_input(const Pair& a, const Pair& b) {
  if (a.metatype != "input" || a.activation() == nullptr || b.activation() == nullptr) return true;
  const std::optional<Histogram>& ours = a.activation()->histogram;
  const std::optional<Histogram>& theirs = b.activation()->histogram;
  return a.activation()->elements == b.activation()->elements &&
         (!ours || !theirs || (ours->low == theirs->low && ours->counts == theirs->counts));
}

// A saved report may be older than the model that now has its name.
bool is_same_candidate(const Comparison& a, const Comparison& b) {
  const auto grid = [](const QuantizerInfo& each) { return each.name + quantizer_text(each); };
  const auto same_weight = [](const Pair& x, const Pair& y) {
    const std::optional<double> ours = standing(if_any(x.weight));
    const std::optional<double> theirs = standing(if_any(y.weight));
    return !ours || !theirs || ours == theirs || std::abs(*ours - *theirs) < 1e-3;
  };
  return std::ranges::equal(a.model.quantizers, b.model.quantizers, {}, grid, grid) &&
         std::ranges::equal(a.pairs, b.pairs, same_weight);
}

}  // namespace

bool has_same_inputs(const Report& a, const Report& b) {
  return a.samples == b.samples &&
         std::ranges::equal(a.comparison(0).pairs, b.comparison(0).pairs, is_same_input);
}

bool has_same_outputs(const Report& a, const Report& b) {
  const auto agree = [](const Comparison& ours, const Comparison& theirs) {
    const auto figure = [](const Result& output) { return headline(output.measured()); };
    return std::ranges::equal(ours.outputs, theirs.outputs, {}, figure, figure);
  };
  return a.samples == b.samples && std::ranges::equal(a.candidates, b.candidates, agree);
}

void keep_diagnosis(const Comparison& actual, Comparison& supposed) {
  if (!is_diagnosed(actual) || !is_same_candidate(actual, supposed)) return;
  supposed.findings = actual.findings;
  supposed.sensitivity_samples = actual.sensitivity_samples;
  supposed.recipe = actual.recipe;
}

void keep_diagnosis(const Report& earlier, Report& report, std::size_t candidate) {
  if (earlier.source != report.source || earlier.pairings != report.pairings ||
      earlier.reference.path != report.reference.path || candidate >= earlier.candidates.size() ||
      earlier.candidates[candidate].model.path != report.candidates[candidate].model.path ||
      !has_same_inputs(earlier, report)) {
    return;
  }
  Comparison& comparison = report.candidates[candidate];
  keep_diagnosis(earlier.candidates[candidate], comparison);
  warn_of_chance(report, candidate,
                 comparison.recipe ? comparison.recipe->samples : comparison.sensitivity_samples);
}

}  // namespace twinlens
