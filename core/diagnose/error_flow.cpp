#include "core/diagnose/error_flow.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/results/ranking.h"

namespace twinlens {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

// Whether the pair's own rounding could be what leaves so little of the signal.
bool may_be_rounded_away(const Pair& pair, const Measurement& figures,
                         const std::vector<const QuantizerInfo*>& quantizer_of) {
  return std::ranges::any_of(pair.nodes[Candidate], [&](std::size_t node) {
    const QuantizerInfo* quantizer = quantizer_of[node];
    return quantizer != nullptr &&
           (pair.matched_by == MatchEvidence::Weights || !quantizer->grid ||
            4 * quantizer->grid->scale > std::sqrt(figures.mean_squared_error.value_or(0)));
  });
}

bool agrees(const Measurement* input) {
  return input == nullptr ||
         (input->correlation.value_or(1) >= 0.9 && sortable_db(input).value_or(infinity) >= 20 &&
          input->agreement.value_or(1) == 1);
}

}  // namespace

void compute_drops(const ModelInfo& reference, Comparison& comparison) {
  const std::vector<std::size_t> pair_of =
      pairs_by_node(reference, comparison.structure, Reference);
  std::vector<PairMeasurements>& measured = comparison.measurements.pairs;
  const auto db_of = [&](std::size_t pair) {
    return sortable_db(worst_result(measured[pair])).value_or(infinity);
  };
  for (std::size_t pair = 0; pair < measured.size(); ++pair) {
    double worst_input = infinity;
    bool all_known = true;
    for (const std::size_t node : comparison.pairs()[pair].nodes[Reference]) {
      for (const PortInfo& input : reference.nodes[node].inputs) {
        const std::size_t source = pair_of[input.node];
        if (source == pair || reference.nodes[input.node].kind == NodeKind::Auxiliary) continue;
        all_known &= source != none;
        if (source != none) worst_input = std::min(worst_input, db_of(source));
      }
    }
    const double drop = worst_input - db_of(pair);
    if (all_known && std::isfinite(drop)) measured[pair].drop_db = drop;
  }
}

void mark_doubtful_pairs(const ModelInfo& reference, Comparison& comparison) {
  constexpr double uncorrelated = 0.2;
  constexpr std::uint64_t fewest_elements = 64;
  const std::vector<std::size_t> pair_of =
      pairs_by_node(reference, comparison.structure, Reference);
  std::vector<const QuantizerInfo*> quantizer_of(comparison.model().nodes.size());
  for (const QuantizerInfo& quantizer : comparison.model().quantizers) {
    if (!is_stored(quantizer.kind)) quantizer_of[quantizer.nodes[0]] = &quantizer;
  }
  Measurements& measurements = comparison.measurements;
  for (std::size_t index = 0; index < measurements.pairs.size(); ++index) {
    const Pair& pair = comparison.pairs()[index];
    const Measurement* figures = measurements.pairs[index].activation();
    if (figures == nullptr || figures->elements < fewest_elements ||
        figures->correlation.value_or(1) >= uncorrelated ||
        may_be_rounded_away(pair, *figures, quantizer_of)) {
      continue;
    }
    const auto arrives_alike = [&](const PortInfo& input) {
      const std::size_t source = pair_of[input.node];
      return source == index || agrees(measurements.of_pair(source).activation());
    };
    measurements.pairs[index].is_doubtful =
        std::ranges::all_of(pair.nodes[Reference], [&](std::size_t node) {
          return std::ranges::all_of(reference.nodes[node].inputs, arrives_alike);
        });
  }
}

std::size_t steepest_drop(const Measurements& measurements) {
  const auto drop = [](const PairMeasurements& pair) { return pair.drop_db.value_or(0); };
  const auto steepest = std::ranges::max_element(measurements.pairs, {}, drop);
  if (steepest == measurements.pairs.end() || drop(*steepest) < 3) return none;
  return static_cast<std::size_t>(steepest - measurements.pairs.begin());
}

std::size_t first_sharp_difference(const Measurements& measurements) {
  constexpr double float_rounding_db = 100;
  constexpr double sharp_db = 30;
  for (std::size_t at = 0; at < measurements.pairs.size(); ++at) {
    const double db = sortable_db(worst_result(measurements.pairs[at])).value_or(infinity);
    if (db < float_rounding_db) return db < sharp_db ? at : none;
  }
  return none;
}

}  // namespace twinlens
