#include "core/report/likeness.h"

#include <algorithm>
#include <cmath>
#include <set>
#include "core/report/evidence.h"
#include "core/report/findings.h"
#include "core/report/wording.h"

namespace twinlens {
namespace {

bool is_same_input(const Pair& a, const Pair& b) {
  if (a.metatype != "input" || a.activation() == nullptr || b.activation() == nullptr) return true;
  const std::optional<Histogram>& ours = a.activation()->histogram;
  const std::optional<Histogram>& theirs = b.activation()->histogram;
  if (a.activation()->elements != b.activation()->elements) return false;
  if (!ours || !theirs) return true;
  // A what-if on the input's own quantizer changes the candidate's counts, and perhaps the bins.
  if (ours->low != theirs->low || ours->high != theirs->high) return a.nodes[Candidate].size() > 1;
  return ours->counts[Reference] == theirs->counts[Reference];
}

// A saved report may be older than the model that now has its name.
bool is_same_candidate(const Comparison& a, const Comparison& b) {
  const auto grid = [](const QuantizerInfo& each) { return each.name + quantizer_text(each); };
  std::set<std::size_t> supposed;  // Nodes whose weight a what-if has replaced.
  for (const Comparison* comparison : {&a, &b}) {
    for (const Supposition& supposition : comparison->hypothesis) {
      const auto named =
          std::ranges::find(a.model.quantizers, supposition.target, &QuantizerInfo::name);
      if (named != a.model.quantizers.end()) supposed.insert(named->nodes[0]);
    }
  }
  const auto same_weight = [&](const Pair& x, const Pair& y) {
    if (supposed.contains(x.operators[0][Candidate])) return true;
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
  if (!actual.hypothesis.empty() || !supposed.hypothesis.empty()) return;
  supposed.swept_output = actual.swept_output;
  supposed.model.quantizers = actual.model.quantizers;
}

void keep_diagnoses(const Report& earlier, Report& report, std::size_t except) {
  if (earlier.source != report.source || earlier.pairings != report.pairings ||
      earlier.reference.path != report.reference.path || !has_same_inputs(earlier, report)) {
    return;
  }
  for (std::size_t at = 0; at < std::min(earlier.candidates.size(), report.candidates.size());
       ++at) {
    Comparison& comparison = report.candidates[at];
    if (at == except || earlier.candidates[at].model.path != comparison.model.path) continue;
    keep_diagnosis(earlier.candidates[at], comparison);
    warn_of_chance(report, at,
                   comparison.recipe ? comparison.recipe->samples : comparison.sensitivity_samples);
  }
}

}  // namespace twinlens
