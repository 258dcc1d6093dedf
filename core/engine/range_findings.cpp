// Finds the tensors that a 16-bit float type cannot hold, and the fewest nodes to keep in float32.
//
// A tensor that is out of range needs float32 in the node that gives it and in those that read it.
// Such nodes form clusters. Not every cluster matters: an exponential may overflow on its way into
// a sigmoid. So all go into float32 first, and then as many as possible are taken out again.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>
#include <utility>

#include "core/base/module_path.h"
#include "core/device/range_survey.h"
#include "core/diagnose/objective.h"
#include "core/diagnose/quantizer_faults.h"
#include "core/diagnose/sensitivity.h"
#include "core/engine/deployed_run.h"
#include "core/engine/diagnosing.h"
#include "core/repair/changes.h"
#include "core/results/ranking.h"

namespace twinlens {
namespace {

constexpr std::size_t most_range_findings = 5;
constexpr int most_pruning_runs = 200;
// More nodes than this, all of which give or read a tensor out of range, are not tried one by one.
constexpr std::size_t most_tried_singly = 16;

using PairSet = std::set<std::size_t>;

// Tensors that are out of range, and the pairs that give or read them.
struct Cluster {
  PairSet pairs;
  RangeEvidence first;
  bool is_certain = false;  // More than a few elements are lost.
};

class RangeCheck {
 public:
  RangeCheck(const SampleRun& run, std::size_t candidate, Report& report)
      : run_(run),
        candidate_(candidate),
        comparison_(report.candidates[candidate]),
        models_(run.study.sides(candidate)),
        graph_(models_[Candidate]->graph()),
        matching_(run.study.matchings[candidate]),
        type_(models_[Candidate]->model.narrow_type),
        base_(run.study.first_from(models_[Candidate]->model.path)),
        pair_of_(matching_.candidate_pairs(graph_.nodes.size())),
        readers_(find_readers(graph_)) {}

  void measure(Samples samples) {
    RangeSurvey survey(run_.study.models[base_]->model, type_, run_.progress);
    for_each_sample(run_, samples, "Measuring the ranges",
                    [&](const StudySample& sample, std::size_t index, const auto&) {
                      survey.add(sample.inputs[candidate_ + 1], index);
                    });
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      if (pair_of_[id] == none) continue;
      const Node& node = graph_.nodes[id];
      for (const ValueId value : node.operands()) {
        if (graph_.values[value].is_constant) add(id, value, survey.range_of(value));
      }
      for (const ValueId value : node.results) add(id, value, survey.range_of(value));
    }
  }

  // Layers in float32 are the reference's, so a recipe is only sound for the reference itself.
  void diagnose(Samples samples) {
    std::optional<Fix> fix;
    bool is_harmless = false;
    std::erase_if(clusters_, [&](const Cluster& each) { return base_ != 0 && !each.is_certain; });
    if (base_ == 0) {
      const Recipe& recipe = comparison_.diagnosis.recipe.emplace(search(samples));
      is_harmless = recipe.empty() && recipe.reached;
      if (!recipe.empty() && recipe.reached) fix = {changes_of(recipe), recipe.result.output};
    }
    std::vector<Finding>& findings = comparison_.diagnosis.findings;
    std::erase_if(findings, [&](const Finding& each) {
      if (clusters_.empty()) {
        return is_harmless && std::holds_alternative<NonFiniteEvidence>(each.evidence);
      }
      return !std::holds_alternative<QuantizerEvidence>(each.evidence);
    });
    clusters_.resize(std::min(clusters_.size(), most_range_findings));
    for (const Cluster& cluster : std::views::reverse(clusters_)) {
      const NodeId node = matching_.pairs[cluster.first.pair].operators[0][Candidate];
      findings.insert(
          findings.begin(),
          {.cause = cluster.first.headroom.overflows() ? Cause::Overflow : Cause::Underflow,
           .nodes = {graph_.nodes[node].name},
           .evidence = cluster.first,
           .fix = fix});
    }
  }

 private:
  void add(NodeId node, ValueId value, const std::optional<TensorRange>& range) {
    if (!range) return;
    const std::size_t pair = pair_of_[node];
    const bool is_weight = graph_.values[value].producer != node;
    const Headroom& own = range->headroom;
    std::optional<Headroom>& known = comparison_.measurements.pairs[pair].headroom;
    const Headroom before = known.value_or(Headroom());
    known = {std::max(before.peak, own.peak), own.limit, before.vanishes || own.vanishes};
    const bool is_certain = own.overflows() || own.vanishes;
    if (!is_certain && !range->loses_positives) return;
    Cluster cluster{{pair}, {pair, own, type_, is_weight}, is_certain};
    for (const NodeId reader : is_weight ? std::vector<NodeId>() : readers_[value]) {
      if (pair_of_[reader] != none) cluster.pairs.insert(pair_of_[reader]);
    }
    const auto touches = [&](const Cluster& other) {
      return std::ranges::any_of(cluster.pairs,
                                 [&](std::size_t at) { return other.pairs.contains(at); });
    };
    const auto earlier = std::ranges::find_if(clusters_, touches);
    if (earlier == clusters_.end()) {
      clusters_.push_back(std::move(cluster));
      return;
    }
    earlier->pairs.merge(cluster.pairs);
    if (is_certain && !std::exchange(earlier->is_certain, true)) earlier->first = cluster.first;
  }

  PairSet runnable(PairSet pairs) const {
    std::erase_if(pairs, [&](std::size_t pair) {
      try {
        check_changes({.float_pairs = {pair}}, models_, matching_);
        return matching_.pairs[pair].metatype == Metatype::Input;
      } catch (const Error&) {
        return true;
      }
    });
    return pairs;
  }

  static PairSet joined(std::span<const PairSet> sets) {
    PairSet all;
    for (const PairSet& set : sets) all.insert(set.begin(), set.end());
    return all;
  }

  // Empties as many of the sets from `begin` to `end` as the output can do without.
  void prune(std::vector<PairSet>& sets, std::size_t begin, std::size_t end,
             const std::function<bool(const PairSet&)>& suffices) {
    if (begin == end || runs_ >= most_pruning_runs) return;
    std::vector<PairSet> fewer = sets;
    for (std::size_t at = begin; at < end; ++at) fewer[at].clear();
    if (suffices(joined(fewer))) {
      sets = std::move(fewer);
    } else if (end - begin > 1) {
      prune(sets, std::midpoint(begin, end), end, suffices);
      prune(sets, begin, std::midpoint(begin, end), suffices);
    }
  }

  Recipe search(Samples samples) {
    const Objective& objective = comparison_.diagnosis.origin.objective;
    const std::vector<std::size_t> judged =
        judged_outputs(objective, comparison_.measurements.outputs);
    CandidateSweeps sweeps(run_.study, run_.set, run_.options, candidate_, {objective.output},
                           run_.progress);
    std::map<PairSet, Sqnr> known;
    const auto output_with = [&](const PairSet& pairs) {
      if (!known.contains(pairs)) {
        const std::string stage = fmt::format("Choosing what stays in float32, step {}", ++runs_);
        known[pairs] = worst_judged(
            output_figures(sweeps.run({.float_pairs = pairs}, {}, stage, samples).base), judged);
      }
      return known[pairs];
    };
    const double target = run_.options.target_db.value_or(low_output_db);
    std::vector<PairSet> sets;
    sets.reserve(clusters_.size());
    for (const Cluster& cluster : clusters_) sets.push_back(runnable(cluster.pairs));
    PairSet kept = joined(sets);
    const double in_range = bounded_db(output_with(kept));
    const double enough = std::max(target, in_range - least_gain_db);
    const auto suffices = [&](const PairSet& pairs) {
      return bounded_db(output_with(pairs)) >= enough;
    };
    if (in_range >= target) {
      prune(sets, 0, sets.size(), suffices);
      kept = joined(sets);
    } else if (!judged.empty()) {
      // The type has too few digits, so any node may be needed.
      const auto all = std::views::iota(std::size_t{0}, matching_.pairs.size());
      if (PairSet every = runnable({all.begin(), all.end()}); suffices(every)) {
        kept = std::move(every);
      }
    }
    if (suffices(kept) && (in_range < target || kept.size() <= most_tried_singly)) {
      sets.clear();
      for (const std::size_t pair : kept) sets.push_back({pair});
      prune(sets, 0, sets.size(), suffices);
      kept = joined(sets);
    }
    std::erase_if(clusters_, [&](const Cluster& each) {
      return suffices(kept) ? std::ranges::none_of(
                                  each.pairs, [&](std::size_t at) { return kept.contains(at); })
                            : !each.is_certain;
    });
    Recipe recipe = recipe_of(kept);
    recipe.target_db = target;
    recipe.result.output = output_with(kept);
    recipe.reached = bounded_db(recipe.result.output) >= target;
    recipe.curve = {{0, comparison_.model().weight_bytes, output_with({})}};
    if (!kept.empty()) recipe.curve.push_back(recipe.result);
    recipe.samples = samples.size();
    return recipe;
  }

  Recipe recipe_of(const PairSet& kept) const {
    Recipe recipe{.result = {kept.size(), comparison_.model().weight_bytes}};
    Float32Nodes& wide = recipe.float32.emplace(type_, models_[Candidate]->model.is_onnx);
    std::set<std::string> modules;
    for (const std::size_t at : kept) {
      const Pair& pair = comparison_.pairs()[at];
      recipe.float_modules.push_back(pair.name);
      for (const std::size_t id : pair.nodes[Candidate]) {
        const NodeInfo& node = comparison_.model().nodes[id];
        wide.nodes.push_back(node.name);
        modules.insert(node.module);
        for (const TensorInfo& weight : node.weights) recipe.result.weight_bytes += weight.bytes();
      }
    }
    for (const std::string& module : modules) {
      const auto holds_it = [&](const std::string& outer) { return is_in_module(module, outer); };
      if (std::ranges::none_of(wide.modules, holds_it)) wide.modules.push_back(module);
    }
    return recipe;
  }

  const SampleRun& run_;
  std::size_t candidate_;
  Comparison& comparison_;
  Models models_;
  const Graph& graph_;
  const Matching& matching_;
  DType type_;
  std::size_t base_;  // The position of the model that is simulated.
  std::vector<std::size_t> pair_of_;
  Readers readers_;
  std::vector<Cluster> clusters_;  // In the order of their first tensors.
  int runs_ = 0;
};

}  // namespace

void check_ranges(const SampleRun& run, Samples samples, std::size_t candidate, Report& report) {
  RangeCheck check(run, candidate, report);
  check.measure(samples);
  if (!report.candidates[candidate].is_what_if()) {
    check.diagnose(swept_samples(samples, run.options));
  }
}

}  // namespace twinlens
