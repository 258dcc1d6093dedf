#include "core/diagnose/explanation.h"

#include <algorithm>
#include <map>

#include "core/diagnose/error_flow.h"
#include "core/diagnose/findings.h"
#include "core/diagnose/fixes.h"
#include "core/diagnose/low_precision.h"
#include "core/diagnose/objective.h"
#include "core/diagnose/quantizer_faults.h"
#include "core/diagnose/shared_fault.h"
#include "core/results/ranking.h"

namespace twinlens {
namespace {

// Each of these gets its own trials, so their number is limited.
constexpr std::size_t most_explained_places = 4;

void add_places(const std::vector<Gain>& gains, std::vector<OutputPlace>& places) {
  for (const Gain& gain : gains) {
    if (gain.db >= least_gain_db) places.push_back(gain.place);
  }
}

// Blames each set of quantizers that has one fault in common, if mending the set gains enough.
// Adds the places where it does to `explained`.
std::vector<Finding> common_findings(const Comparison& comparison, const RunTrials& run,
                                     std::vector<OutputPlace>& explained) {
  std::map<Cause, std::vector<std::size_t>> sets;
  const std::vector<std::optional<Cause>> faults = common_faults(comparison);
  for (std::size_t at = 0; at < faults.size(); ++at) {
    if (const std::optional<Cause>& fault = faults[at]) sets[*fault].push_back(at);
  }
  std::vector<Trial> trials;
  for (auto& [cause, members] : sets) {
    std::ranges::stable_sort(members, {}, [&](std::size_t at) {
      return std::pair(-std::floor(gain_of(comparison.diagnosis, at).value_or(0)),
                       is_stored(comparison.model().quantizers[at].kind));
    });
    trials.push_back(bypassing(comparison.model(), members));
  }
  const std::vector<OutputFigures> outputs = run(trials);
  std::vector<Finding> findings;
  auto output = outputs.begin();
  for (const auto& [cause, members] : sets) {
    const std::vector<Gain> gains = gains_in(comparison.diagnosis, *output++);
    if (gains.empty() || gains[0].db < least_gain_db) continue;
    add_places(gains, explained);
    findings.emplace_back(finding_for(comparison, cause, members, gains[0])).members = members;
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::gain_db);
  return findings;
}

// The worst part of the worst output, and then of each other output that is low.
std::vector<OutputPlace> places_to_explain(const Comparison& comparison) {
  const OutputFigures& baseline = comparison.diagnosis.sensitivity.baseline;
  std::vector<OutputPlace> places;
  for (const std::size_t output :
       judged_outputs(comparison.diagnosis.origin.objective, comparison.measurements.outputs)) {
    if (const auto place = worst_place(baseline, std::array{output})) places.push_back(*place);
  }
  const auto db_at = [&](const OutputPlace& place) {
    return sortable_db(sqnr_at(baseline, place).value_or(Sqnr()));
  };
  std::ranges::stable_sort(places, {}, db_at);
  while (places.size() > 1 && db_at(places.back()) >= low_output_db) places.pop_back();
  return places;
}

// The name and the candidate's nodes of the first place where the models compute different things.
std::pair<std::optional<std::string>, std::vector<std::string>> first_edit(
    const ModelInfo& reference, const Comparison& comparison) {
  const Structure& structure = comparison.structure;
  const ModelInfo& model = structure.model;
  std::size_t pair = first_sharp_difference(comparison.measurements);
  const auto is_edited = [](const Pair& each) {
    return is_edit(each.status) || each.status == DiffStatus::Weights;
  };
  if (const auto edited = std::ranges::find_if(structure.pairs, is_edited);
      pair == none && edited != structure.pairs.end()) {
    pair = static_cast<std::size_t>(edited - structure.pairs.begin());
  }
  if (pair == none) pair = steepest_drop(comparison.measurements);
  const Sides<std::vector<std::size_t>> added =
      pair == none ? structure.unmatched : unmatched_before(reference, structure, pair);
  if (!added[Candidate].empty()) {
    const NodeInfo& node = model.nodes[added[Candidate][0]];
    return {qualified_name(node), {node.name}};
  }
  if (!added[Reference].empty()) return {qualified_name(reference.nodes[added[Reference][0]]), {}};
  if (pair == none) return {};
  return {structure.pairs[pair].name,
          {model.nodes[structure.pairs[pair].main_node(Candidate)].name}};
}

// Tells whether a low output comes from rounding all over the model, or from something else.
Finding whole_model_finding(const ModelInfo& reference, const Comparison& comparison,
                            const OutputPlace& place, const RunTrials& run) {
  const ModelInfo& model = comparison.model();
  std::array<std::vector<std::size_t>, 3> sets;  // All, the weights, and the activations.
  for (std::size_t at = 0; at < model.quantizers.size(); ++at) {
    sets[0].push_back(at);
    sets[is_stored(model.quantizers[at].kind) ? 1 : 2].push_back(at);
  }
  WholeModelEvidence evidence{
      .output_with = sqnr_at(comparison.diagnosis.sensitivity.baseline, place).value_or(Sqnr()),
      .dtype = narrow_type(reference, comparison.structure)};
  if (!model.quantizers.empty()) {
    std::vector<Trial> trials{bypassing(model, sets[0])};
    if (!sets[1].empty() && !sets[2].empty()) {
      trials.insert(trials.end(), {bypassing(model, sets[1]), bypassing(model, sets[2])});
    }
    const std::vector<OutputFigures> outputs = run(trials);
    evidence.without_any = sqnr_at(outputs[0], place);
    if (outputs.size() > 1) {
      evidence.without_weights = sqnr_at(outputs[1], place);
      evidence.without_activations = sqnr_at(outputs[2], place);
    }
  }
  Finding finding{.cause = Cause::Spread, .output = place.output, .part = place.part};
  const double gain = bounded_db(evidence.without_any.value_or(evidence.output_with)) -
                      bounded_db(evidence.output_with);
  const Structure& structure = comparison.structure;
  const bool has_edits = !structure.rewired_outputs.empty() ||
                         std::ranges::any_of(structure.pairs, is_edit, &Pair::status);
  const bool is_unmeasured = !model.quantizers.empty() && !evidence.without_any;
  if (gain >= least_gain_db) {
    finding.gain_db = gain;
  } else if (!is_unmeasured && (!evidence.dtype || has_edits)) {
    finding.cause = Cause::Edited;
    std::tie(evidence.place, finding.nodes) = first_edit(reference, comparison);
  }
  finding.evidence = std::move(evidence);
  return finding;
}

// Adds a finding for each place that none explains yet. That for the worst place comes first.
void explain_the_rest(const ModelInfo& reference, const Comparison& comparison,
                      const std::vector<OutputPlace>& explained, const RunTrials& run,
                      std::vector<Finding>& findings) {
  const OutputFigures& baseline = comparison.diagnosis.sensitivity.baseline;
  const std::vector<OutputPlace> places = places_to_explain(comparison);
  std::size_t tried = 0;
  for (const OutputPlace& place : places) {
    if (std::ranges::count(explained, place) > 0 || ++tried > most_explained_places) continue;
    std::optional<Finding> found = blame_low_precision(reference, comparison, place, run);
    if (!found) found = blame_shared_fault(comparison, place, run);
    if (!found && sortable_db(sqnr_at(baseline, place).value_or(Sqnr())) < low_output_db) {
      found = whole_model_finding(reference, comparison, place, run);
    }
    const auto says_the_same = [&](const Finding& earlier) {
      return earlier.cause == found->cause && earlier.nodes == found->nodes;
    };
    if (!found || std::ranges::any_of(findings, says_the_same)) continue;
    findings.insert(place == places[0] ? findings.begin() : findings.end(), std::move(*found));
  }
}

}  // namespace

std::vector<Finding> explain_outputs(const ModelInfo& reference, const Comparison& comparison,
                                     const RunTrials& run) {
  if (comparison.structure.unrelated) return {};
  std::vector<OutputPlace> explained;
  std::vector<Finding> findings = common_findings(comparison, run, explained);
  const std::size_t sets = findings.size();
  for (Finding& finding : find_causes(comparison)) {
    const auto has_it = [&](const Finding& set) {
      return finding.quantizer &&
             std::ranges::any_of(
                 group_of(comparison.model(), *finding.quantizer),
                 [&](std::size_t at) { return std::ranges::count(set.members, at) > 0; });
    };
    if (std::ranges::none_of(std::span(findings).first(sets), has_it)) {
      if (finding.quantizer) {
        add_places(gains_of(comparison.diagnosis, *finding.quantizer), explained);
      }
      findings.push_back(std::move(finding));
    }
  }
  const bool has_non_finite = std::ranges::any_of(findings, [](const Finding& finding) {
    return std::holds_alternative<NonFiniteEvidence>(finding.evidence);
  });
  if (!has_non_finite) explain_the_rest(reference, comparison, explained, run, findings);
  add_fixes(reference, comparison, findings, run);
  return findings;
}

}  // namespace twinlens
