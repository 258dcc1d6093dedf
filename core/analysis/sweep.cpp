#include "core/analysis/sweep.h"

#include <algorithm>
#include <mutex>

#include "core/analysis/graph_editor.h"
#include "core/analysis/lockstep.h"
#include "core/analysis/output_statistics.h"
#include "core/analysis/padding_tracker.h"
#include "core/analysis/sample_scorer.h"
#include "core/base/error.h"

namespace twinlens {
namespace {

using Tensors = std::vector<at::Tensor>;

struct Variant {
  std::size_t index = 0;
  std::optional<GraphEditor::Replacements> replacements;  // Absent if the variant cannot be run.
  NodeId start = none;  // The first node at which it runs differently from the base.
};

// The reference's outputs are kept for so many samples, or so many bytes.
constexpr std::size_t most_kept_samples = 64;
constexpr std::size_t most_kept_bytes = std::size_t{256} << 20U;

// What the reference makes of one sample.
struct Expected {
  Interpreter run;  // It has finished, and still knows the sample's sizes.
  Tensors tensors;
  std::vector<OutputStatistics> outputs;  // Empty, and with their parts located.
  std::vector<Padding> paddings;
  std::optional<SweepSums::Outputs> unchanged;  // The candidate's sums with no change.
};

std::optional<CountedSums> counted_sums(const Measurement& measurement) {
  return measurement.sums ? std::optional(CountedSums{*measurement.sums}) : std::nullopt;
}

}  // namespace

struct Sweep::State {
  State(const Models& both, const Matching& pairs, Scoring how, Progress watch)
      : models(both),
        matching(pairs),
        scoring(std::move(how)),
        progress(std::move(watch)),
        reference(model, progress, decoded_weight_budget / 2),
        unchanged(models[Candidate]->model, progress, decoded_weight_budget) {
    const std::size_t count =
        std::max(model.graph.outputs.size(), models[Candidate]->graph().outputs.size());
    for (std::size_t at = 0; at < count; ++at) outputs.emplace_back(models, at, false);
  }

  // Leaves `reference` at the end of this sample.
  std::shared_ptr<Expected> expect(const Sample& sample, std::size_t index) {
    if (const auto known = kept.find(index); known != kept.end()) {
      reference = known->second->run.fork();
      return known->second;
    }
    if (scoring.ignore_padding) padding.start(sample);
    const auto produced = [this](ValueId value, const at::Tensor& tensor) {
      padding.follow(value, tensor, reference);
      for (OutputStatistics& output : outputs) output.observe(value, tensor);
    };
    reference.start(sample, index, {produced});
    const Tensors tensors = reference.finish();
    for (OutputStatistics& output : outputs) output.locate(reference);
    const auto expected = std::make_shared<Expected>(reference.fork(), tensors, outputs);
    for (std::size_t at = 0; at < tensors.size(); ++at) {
      expected->paddings.push_back(padding.of(model.graph.outputs[at]));
      if (tensors[at].defined()) {
        kept_bytes += static_cast<std::size_t>(tensors[at].numel()) * tensors[at].element_size();
      }
    }
    if (kept.size() < most_kept_samples && kept_bytes <= most_kept_bytes) kept[index] = expected;
    return expected;
  }

  SweepSums::Outputs compare(const Expected& expected, const Tensors& tensors,
                             const ScoredSample& sample) const {
    SweepSums::Outputs sums{.task = score_sample(scoring, sample, {expected.tensors, tensors})};
    sums.task.answers.reset();
    sums.task.counts.clear();
    sums.errors.resize(outputs.size());
    for (std::size_t at = 0; at < std::min(expected.tensors.size(), tensors.size()); ++at) {
      OutputStatistics statistics = expected.outputs[at];
      statistics.add(expected.tensors[at], tensors[at], expected.paddings[at]);
      const Measurement result = statistics.result();
      sums.errors[at].push_back(counted_sums(result));
      for (const Measurement& part : result.parts) sums.errors[at].push_back(counted_sums(part));
    }
    return sums;
  }

  // Throws Error if the changes cannot be made.
  void plan(Variant& variant, ChangeSet changes, const ChangeSet& below) const {
    variant.start = variant.replacements.emplace(editor.replacements_for(changes)).first;
    if (below.empty()) return;
    changes.quantizers.insert(below.quantizers.begin(), below.quantizers.end());
    changes.float_pairs.insert(below.float_pairs.begin(), below.float_pairs.end());
    const GraphEditor::Replacements& all =
        variant.replacements.emplace(editor.replacements_for(changes));
    // A layer in float may spare an earlier float layer, or a sum, the rounding around it.
    for (const auto& [pair, substitute] : base.substitutes) {
      const auto now = all.substitutes.find(pair);
      if (now != all.substitutes.end() &&
          (substitute.packed != now->second.packed || substitute.rounded != now->second.rounded)) {
        variant.start = std::min(variant.start, matching.pairs[pair].last_operators[Candidate]);
      }
    }
    for (const auto& [quantizer, how] : all.skipped) {
      if (base.skipped.contains(quantizer)) continue;
      variant.start = std::min(variant.start, models[Candidate]->quantizers[quantizer].nodes[0]);
    }
  }

  Models models;
  const Matching& matching;
  const Model& model = models[Reference]->model;
  Scoring scoring;
  Progress progress;
  PaddingTracker padding{model};
  GraphEditor editor{models, matching};
  Interpreter reference;
  Interpreter unchanged;  // It never runs. Its forks share the candidate's decoded weights.
  std::vector<OutputStatistics> outputs;
  std::map<std::size_t, std::shared_ptr<Expected>> kept;  // By sample.
  std::size_t kept_bytes = 0;
  std::mutex reference_mutex;        // For `expect`, while `run_other` is on several threads.
  std::optional<Interpreter> other;  // Only its forks run.
  GraphEditor::Replacements base;
  std::vector<Variant> variants;  // By their first changed node.
};

Sweep::Sweep(const Models& models, const Matching& matching, const Scoring& scoring,
             const Progress& progress)
    : state_(std::make_unique<State>(models, matching, scoring, progress)) {}

Sweep::~Sweep() = default;

void Sweep::set_variants(const ChangeSet& base, const std::vector<ChangeSet>& variants) {
  state_->base = state_->editor.replacements_for(base);
  state_->variants.clear();
  for (const ChangeSet& changes : variants) {
    state_->progress.check();
    Variant& variant = state_->variants.emplace_back(state_->variants.size());
    try {
      state_->plan(variant, changes, base);
    } catch (const Error&) {
      variant.replacements.reset();
    }
  }
  std::ranges::stable_sort(state_->variants, {}, &Variant::start);
}

SweepSums Sweep::run(const Sides<Sample>& sample, const Examples& examples, std::size_t index,
                     const std::function<void(double)>& advanced) {
  State& state = *state_;
  const ScoredSample scored{state.model, sample[Reference], examples};
  const std::shared_ptr<Expected> expected = state.expect(sample[Reference], index);
  SweepSums sums{.samples = 1};
  SweepSums::Outputs not_run{.task = {.samples = 1}};
  not_run.errors.resize(state.outputs.size());
  sums.variants.assign(state.variants.size(), not_run);
  WatchedRun candidate(state.models[Candidate]->graph(), state.unchanged.fork());
  state.editor.apply(state.base, candidate, state.reference);
  candidate.start(sample[Candidate], index);
  for (std::size_t at = 0; at < state.variants.size(); ++at) {
    Variant& variant = state.variants[at];
    if (!variant.replacements) continue;
    // Later variants have less left to run.
    const double share = static_cast<double>(at) / static_cast<double>(state.variants.size());
    advanced(share * (2 - share));
    while (candidate.interpreter().next_node() < variant.start) candidate.step();
    WatchedRun changed = candidate.fork();
    state.editor.apply(*variant.replacements, changed, state.reference);
    try {
      sums.variants[variant.index] = state.compare(*expected, changed.finish(), scored);
    } catch (const Error&) {
      variant.replacements.reset();
    }
  }
  const bool is_unchanged = state.base.first == none;
  sums.base = is_unchanged && expected->unchanged
                  ? *expected->unchanged
                  : state.compare(*expected, candidate.finish(), scored);
  if (is_unchanged) expected->unchanged = sums.base;
  return sums;
}

void Sweep::set_other(const Model* model) {
  state_->other.reset();
  if (model != nullptr) state_->other.emplace(*model, state_->progress, decoded_weight_budget);
}

SweepSums::Outputs Sweep::run_other(const Sides<Sample>& sample, const Examples& examples,
                                    std::size_t index) {
  State& state = *state_;
  if (!state.other) return {};
  Interpreter other = state.other->fork();
  std::unique_lock lock(state.reference_mutex);
  const std::shared_ptr<Expected> expected = state.expect(sample[Reference], index);
  lock.unlock();
  other.start(sample[Candidate], index);
  return state.compare(*expected, other.finish(), {state.model, sample[Reference], examples});
}

void check_changes(const ChangeSet& changes, const Models& models, const Matching& matching) {
  GraphEditor(models, matching).replacements_for(changes);
}

std::vector<NodeId> float_followers(const std::set<std::size_t>& float_pairs, const Models& models,
                                    const Matching& matching) {
  return GraphEditor(models, matching).reach_of(float_pairs).followers();
}

std::set<std::size_t> excluded_pairs(const std::set<std::size_t>& float_pairs, const Models& models,
                                     const Matching& matching) {
  return GraphEditor(models, matching).excluded_with(float_pairs);
}

}  // namespace twinlens
