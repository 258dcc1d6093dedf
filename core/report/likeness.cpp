#include "core/report/likeness.h"

#include <algorithm>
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

}  // namespace twinlens
