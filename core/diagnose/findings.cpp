#include "core/diagnose/findings.h"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

#include "core/diagnose/quantizer_faults.h"
#include "core/diagnose/sensitivity.h"
#include "core/results/ranking.h"

namespace twinlens {
namespace {

constexpr double least_unquantized_share = 0.1;
constexpr std::size_t most_named_nodes = 12;

// Blames the first of these quantizers at the output where it costs most and has a cause.
std::optional<Finding> blame(const Comparison& comparison, std::span<const std::size_t> members) {
  const std::optional<Cause> fault = fault_of(comparison, members[0]);
  for (const Gain& gain : gains_of(comparison.diagnosis, members[0])) {
    if (gain.db < least_gain_db) break;
    if (!fault && sortable_db(gain.with) >= low_output_db) continue;
    Finding finding = finding_for(comparison, fault.value_or(Cause::Sensitive), members, gain);
    finding.nodes.resize(std::min(finding.nodes.size(), most_named_nodes));
    return finding;
  }
  return std::nullopt;
}

// The sets of quantizers that gain enough, each with its noisiest member first. A group is bypassed
// as one, and so are the quantizers inside some kernels, which then have the same gain.
std::vector<std::vector<std::size_t>> suspects_in(const Comparison& comparison) {
  const ModelInfo& model = comparison.model();
  const std::vector<std::size_t> pair_of = pairs_by_node(model, comparison.structure, Candidate);
  std::map<std::tuple<std::size_t, std::size_t, double>, std::vector<std::size_t>> sets;
  for (std::size_t at = 0; at < model.quantizers.size(); ++at) {
    const QuantizerInfo& quantizer = model.quantizers[at];
    const std::size_t pair = pair_of[quantizer.nodes[0]];
    const double gain = gain_of(comparison.diagnosis, at).value_or(0);
    if (gain < least_gain_db || comparison.measurements.of_pair(pair).is_doubtful) continue;
    const bool goes_by_pair = !quantizer.group && pair != none;
    sets[{goes_by_pair ? pair : none, goes_by_pair ? none : quantizer.group.value_or(at), gain}]
        .push_back(at);
  }
  std::vector<std::vector<std::size_t>> suspects;
  for (auto& [key, members] : sets) {
    std::ranges::stable_sort(members, {},
                             [&](std::size_t member) { return own_db(comparison, member); });
    suspects.push_back(std::move(members));
  }
  return suspects;
}

// Whether the NaNs and infinities come from a value too large for float16. Elementwise operators
// show that in their results; the others may overflow inside.
bool overflows(const NodeInfo& node, const Measurement& figures, bool is_in_weight) {
  const std::vector<TensorInfo>& tensors = is_in_weight ? node.weights : node.results;
  const DType dtype = tensors.empty() ? DType::Unknown : tensors[0].dtype();
  if (figures.sums && figures.sums->overflowed > 0) {
    return dtype == DType::Float16 || dtype == DType::Unknown;
  }
  return dtype == DType::Float16 && !is_in_weight && node.metatype != Metatype::Arithmetic &&
         node.metatype != Metatype::Activation;
}

std::optional<Finding> first_non_finite(const Comparison& comparison) {
  for (std::size_t pair = 0; pair < comparison.pairs().size(); ++pair) {
    const Measurement* worst = worst_result(comparison.measurements.of_pair(pair));
    if (worst == nullptr || worst->mismatched == 0) continue;
    const std::optional<Measurement>& weight = comparison.pairs()[pair].weight;
    const bool is_in_weight = weight && weight->mismatched > 0;
    const Measurement& figures = is_in_weight ? *weight : *worst;
    const NodeInfo& node = comparison.model().nodes[comparison.pairs()[pair].main_node(Candidate)];
    return Finding{
        .cause = overflows(node, figures, is_in_weight) ? Cause::Overflow : Cause::NonFinite,
        .nodes = {node.name},
        .evidence = NonFiniteEvidence{pair, figures.mismatched, is_in_weight}};
  }
  return std::nullopt;
}

// Large float layers are worth naming only in a model whose other weights are quantized.
void add_unquantized(const Comparison& comparison, std::vector<Finding>& findings) {
  const ModelInfo& model = comparison.model();
  std::vector<bool> is_quantized(model.nodes.size());
  for (const QuantizerInfo& quantizer : model.quantizers) {
    if (quantizer.is_weight()) is_quantized[quantizer.nodes[0]] = true;
  }
  if (std::ranges::count(is_quantized, true) == 0) return;
  std::map<std::string, std::size_t> finding_of_weight;
  for (std::size_t pair = 0; pair < comparison.pairs().size(); ++pair) {
    const std::size_t id = comparison.pairs()[pair].main_node(Candidate);
    const NodeInfo& node = model.nodes[id];
    if (is_quantized[id] || !comparison.pairs()[pair].weight || node.weights.empty()) continue;
    const TensorInfo& weight = node.weights[0];
    if (!is_floating(weight.dtype()) ||
        static_cast<double>(weight.bytes()) <
            least_unquantized_share * static_cast<double>(model.weight_bytes)) {
      continue;
    }
    const auto [entry, is_new] = finding_of_weight.try_emplace(weight.name, findings.size());
    if (is_new) {
      Finding& finding = findings.emplace_back(Cause::Unquantized);
      finding.evidence = SizeEvidence{pair, weight.dtype(), weight.bytes()};
    } else {
      std::get<SizeEvidence>(findings[entry->second].evidence).tied_pairs.push_back(pair);
    }
    findings[entry->second].nodes.push_back(node.name);
  }
}

}  // namespace

std::vector<Finding> find_causes(const Comparison& comparison) {
  std::vector<Finding> findings;
  if (comparison.structure.unrelated) return findings;
  for (const std::vector<std::size_t>& members : suspects_in(comparison)) {
    if (auto finding = blame(comparison, members)) findings.push_back(std::move(*finding));
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::gain_db);
  if (auto finding = first_non_finite(comparison)) {
    findings.insert(findings.begin(), std::move(*finding));
  }
  add_unquantized(comparison, findings);
  return findings;
}

std::optional<std::size_t> finding_on(const Comparison& comparison, std::size_t quantizer) {
  const std::vector<QuantizerInfo>& all = comparison.model().quantizers;
  const std::vector<Finding>& findings = comparison.diagnosis.findings;
  for (std::size_t at = 0; at < findings.size(); ++at) {
    if (std::ranges::count(findings[at].members, quantizer) > 0) return at;
    const std::optional<std::size_t> blamed = findings[at].quantizer;
    if (blamed &&
        all[*blamed].group.value_or(*blamed) == all[quantizer].group.value_or(quantizer)) {
      return at;
    }
  }
  return std::nullopt;
}

bool gains_without_cause(const Comparison& comparison, std::size_t quantizer) {
  return gain_of(comparison.diagnosis, quantizer).value_or(0) >= least_gain_db &&
         comparison.measurements.of_quantizer(quantizer).noise &&
         !blame(comparison, std::array{quantizer});
}

}  // namespace twinlens
