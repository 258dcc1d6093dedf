#include "core/diagnose/low_precision.h"

#include <algorithm>
#include <map>
#include <numeric>

#include <cmath>
#include "core/base/module_path.h"
#include "core/diagnose/quantizer_faults.h"
#include "core/results/ranking.h"

namespace twinlens {
namespace {

constexpr std::size_t most_suspects = 6;
// A sound model in bfloat16 has about this much.
constexpr double sound_db = 40;

// The pairs where the SQNR drops most, and where it is lowest just after being exact.
std::vector<std::size_t> suspect_pairs(const Measurements& measurements) {
  std::vector<std::size_t> order(measurements.pairs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t at) {
    const PairMeasurements& pair = measurements.pairs[at];
    return pair.drop_db.value_or(noisy_db - sortable_db(worst_result(pair)).value_or(noisy_db));
  });
  order.resize(std::min(order.size(), most_suspects));
  return order;
}

// The candidate's main nodes in the module or the pair of this name.
std::vector<std::string> nodes_within(const ModelInfo& reference, const Structure& structure,
                                      const std::string& name) {
  std::vector<std::string> nodes;
  for (const Pair& pair : structure.pairs) {
    if (pair.name == name ||
        is_in_module(reference.nodes[pair.main_node(Reference)].module, name)) {
      nodes.push_back(structure.model.nodes[pair.main_node(Candidate)].name);
    }
  }
  return nodes;
}

}  // namespace

std::optional<DType> narrow_type(const ModelInfo& reference, const Structure& structure) {
  const auto type_of = [](const NodeInfo& node) {
    const std::vector<TensorInfo>& tensors =
        node.results.empty() || node.results[0].dtype() == DType::Unknown ? node.weights
                                                                          : node.results;
    return tensors.empty() ? DType::Unknown : tensors[0].dtype();
  };
  for (const Pair& pair : structure.pairs) {
    const DType dtype = type_of(structure.model.nodes[pair.main_node(Candidate)]);
    if ((dtype == DType::Float16 || dtype == DType::BFloat16) &&
        dtype != type_of(reference.nodes[pair.main_node(Reference)])) {
      return dtype;
    }
  }
  return std::nullopt;
}

std::vector<std::string> stretches_around(const ModelInfo& reference, const Pair& pair) {
  std::vector<std::string> names{pair.name};
  for (std::string path = reference.nodes[pair.main_node(Reference)].module; !path.empty();
       path.resize(parent_module(path).size())) {
    if (path != pair.name) names.push_back(path);
  }
  return names;
}

std::optional<Finding> blame_low_precision(const ModelInfo& reference, const Comparison& comparison,
                                           const OutputPlace& place, const RunTrials& run) {
  const Structure& structure = comparison.structure;
  const std::optional<DType> dtype = narrow_type(reference, structure);
  const std::optional<Sqnr> before = sqnr_at(comparison.diagnosis.sensitivity.baseline, place);
  if (!dtype || !before || sortable_db(*before) >= sound_db) return std::nullopt;
  const double needed_db = (sortable_db(*before) < noisy_db ? 1 : 2) * least_gain_db;
  std::map<std::string, std::vector<std::string>> stretches;
  for (const std::size_t pair : suspect_pairs(comparison.measurements)) {
    for (const std::string& name : stretches_around(reference, structure.pairs[pair])) {
      std::vector<std::string> nodes = nodes_within(reference, structure, name);
      // Most of any model makes most of its error, so that much is named only for a ruined output.
      const bool is_small = 2 * nodes.size() <= structure.pairs.size();
      if (is_small ||
          (sortable_db(*before) < low_output_db && nodes.size() + 2 < structure.pairs.size())) {
        stretches.emplace(name, std::move(nodes));
      }
    }
  }
  std::vector<Trial> trials;
  trials.reserve(stretches.size());
  for (const auto& [name, nodes] : stretches) trials.push_back({KeepInFloat{name}});
  const std::vector<OutputFigures> outputs = run(trials);
  std::optional<Finding> best;
  // A stretch of twice the size must gain 3 dB more, as it would if the noise were spread evenly.
  const auto worth = [](const Finding& finding) {
    return finding.gain_db.value_or(0) -
           (least_gain_db * std::log2(static_cast<double>(finding.nodes.size())));
  };
  auto output = outputs.begin();
  for (const auto& [name, nodes] : stretches) {
    const Sqnr after = sqnr_at(*output++, place).value_or(*before);
    const Finding finding{.cause = Cause::LowPrecision,
                          .nodes = nodes,
                          .gain_db = bounded_db(after) - bounded_db(*before),
                          .output = place.output,
                          .evidence = PrecisionEvidence{name, *dtype, *before, after},
                          .part = place.part,
                          .fix = Fix{{KeepInFloat{name}}, after}};
    const bool is_most_of_the_model = 2 * nodes.size() > structure.pairs.size();
    if (finding.gain_db >= (is_most_of_the_model ? 4 * least_gain_db : needed_db) &&
        (!best || worth(finding) > worth(*best))) {
      best = finding;
    }
  }
  return best;
}

}  // namespace twinlens
