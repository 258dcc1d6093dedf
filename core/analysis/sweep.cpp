#include "core/analysis/sweep.h"

#include <algorithm>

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

void merge_outputs(SweepSums::Outputs& total, const SweepSums::Outputs& more) {
  total.task.merge(more.task);
  for (std::size_t output = 0; output < total.errors.size(); ++output) {
    std::vector<std::optional<ErrorSums>>& own = total.errors[output];
    own.resize(std::min(own.size(), more.errors.at(output).size()));
    for (std::size_t at = 0; at < own.size(); ++at) {
      std::optional<ErrorSums>& sums = own[at];
      const std::optional<ErrorSums>& added = more.errors[output][at];
      if (sums && added) {
        *sums += *added;
      } else {
        sums.reset();
      }
    }
  }
}

OutputFigure figure_of(const std::optional<ErrorSums>& sums) {
  return sums && sums->mismatched == 0
             ? OutputFigure{measurement_of(*sums).sqnr, sums->signal, sums->noise}
             : OutputFigure();
}

}  // namespace

void SweepSums::merge(const SweepSums& other) {
  if (samples == 0) {
    *this = other;
  } else if (other.samples > 0) {
    samples += other.samples;
    merge_outputs(base, other.base);
    for (std::size_t at = 0; at < variants.size(); ++at) {
      merge_outputs(variants[at], other.variants.at(at));
    }
  }
}

OutputFigures output_figures(const SweepSums::Outputs& outputs) {
  OutputFigures figures;
  for (const auto& sums : outputs.errors) {
    OutputFigure& figure = figures.emplace_back(sums.empty() ? OutputFigure() : figure_of(sums[0]));
    for (std::size_t at = 1; at < sums.size(); ++at) figure.parts.push_back(figure_of(sums[at]));
  }
  const std::vector<Metric> metrics = metrics_of(outputs.task);
  for (const Metric& metric : metrics) {
    OutputFigure& figure = figures.at(metric.output);
    figure.parts.clear();
    if (metric.kind == outputs.task.metrics[0].kind) figure.metric = metric.candidate;
    if (metric.kind == MetricKind::KlDivergence) figure.kl_divergence = metric.candidate;
  }
  return figures;
}

struct Sweep::State {
  State(const Models& models, const Matching& matching, Scoring how, const Progress& progress)
      : model(models[Reference]->model),
        scoring(std::move(how)),
        editor(models, matching),
        reference(models[Reference]->model, progress, decoded_weight_budget / 2),
        candidate(models[Candidate]->graph(),
                  Interpreter(models[Candidate]->model, progress, decoded_weight_budget / 2)) {}

  // Call it once `outputs` have located their parts in this sample.
  SweepSums::Outputs compare(const Sides<Tensors>& tensors, const ScoredSample& sample) const {
    SweepSums::Outputs sums{.task = score_sample(scoring, sample, tensors)};
    sums.errors.resize(outputs.size());
    for (std::size_t at = 0; at < std::min(tensors[Reference].size(), tensors[Candidate].size());
         ++at) {
      OutputStatistics statistics = outputs[at];
      statistics.add(tensors[Reference][at], tensors[Candidate][at],
                     padding.of(model.graph.outputs[at]));
      const Measurement result = statistics.result();
      sums.errors[at].push_back(result.sums);
      for (const Measurement& part : result.parts) sums.errors[at].push_back(part.sums);
    }
    return sums;
  }

  const Model& model;  // The reference.
  Scoring scoring;
  PaddingTracker padding{model};
  GraphEditor editor;
  Interpreter reference;
  WatchedRun candidate;
  std::vector<OutputStatistics> outputs;
  GraphEditor::Replacements base;
  std::vector<Variant> variants;  // By their first changed node.
};

Sweep::Sweep(const Models& models, const Matching& matching, const ChangeSet& base,
             const std::vector<ChangeSet>& variants, const Scoring& scoring,
             const Progress& progress)
    : state_(std::make_unique<State>(models, matching, scoring, progress)) {
  const std::size_t outputs = std::max(models[Reference]->graph().outputs.size(),
                                       models[Candidate]->graph().outputs.size());
  for (std::size_t at = 0; at < outputs; ++at) state_->outputs.emplace_back(models, at, false);
  const GraphEditor& editor = state_->editor;
  editor.apply(state_->base = editor.replacements_for(base), state_->candidate, state_->reference);
  for (ChangeSet both : variants) {
    progress.check();
    Variant& variant = state_->variants.emplace_back(state_->variants.size());
    try {
      variant.start = editor.replacements_for(both).first;
      both.quantizers.insert(base.quantizers.begin(), base.quantizers.end());
      both.float_pairs.insert(base.float_pairs.begin(), base.float_pairs.end());
      const GraphEditor::Replacements& all =
          variant.replacements.emplace(editor.replacements_for(both));
      // A layer in float may spare an earlier float layer, or a sum, the rounding around it.
      for (const auto& [pair, substitute] : state_->base.substitutes) {
        const auto now = all.substitutes.find(pair);
        if (now != all.substitutes.end() && (substitute.packed != now->second.packed ||
                                             substitute.rounded != now->second.rounded)) {
          variant.start = std::min(variant.start, matching.pairs[pair].last_operators[Candidate]);
        }
      }
      for (const auto& [quantizer, grid] : all.skipped) {
        if (state_->base.skipped.contains(quantizer)) continue;
        variant.start = std::min(variant.start, models[Candidate]->quantizers[quantizer].nodes[0]);
      }
    } catch (const Error&) {
      variant.replacements.reset();
    }
  }
  std::ranges::stable_sort(state_->variants, {}, &Variant::start);
}

Sweep::~Sweep() = default;

SweepSums Sweep::run(const Sides<Sample>& sample, const Examples& examples, std::size_t index,
                     const std::function<void(double)>& advanced) {
  State& state = *state_;
  const ScoredSample scored{state.model, sample[Reference], examples};
  if (state.scoring.ignore_padding) state.padding.start(sample[Reference]);
  const auto produced = [&](ValueId value, const at::Tensor& tensor) {
    state.padding.follow(value, tensor, state.reference);
    for (OutputStatistics& output : state.outputs) output.observe(value, tensor);
  };
  state.reference.start(sample[Reference], index, {produced});
  const Tensors expected = state.reference.finish();
  for (OutputStatistics& output : state.outputs) output.locate(state.reference);
  SweepSums sums{.samples = 1};
  SweepSums::Outputs not_run{.task = {.samples = 1}};
  not_run.errors.resize(state.outputs.size());
  sums.variants.assign(state.variants.size(), not_run);
  state.candidate.start(sample[Candidate], index);
  for (std::size_t at = 0; at < state.variants.size(); ++at) {
    Variant& variant = state.variants[at];
    if (!variant.replacements) continue;
    // Later variants have less left to run.
    const double share = static_cast<double>(at) / static_cast<double>(state.variants.size());
    advanced(share * (2 - share));
    while (state.candidate.interpreter().next_node() < variant.start) state.candidate.step();
    WatchedRun changed = state.candidate.fork();
    state.editor.apply(*variant.replacements, changed, state.reference);
    try {
      sums.variants[variant.index] = state.compare({expected, changed.finish()}, scored);
    } catch (const Error&) {
      variant.replacements.reset();
    }
  }
  sums.base = state.compare({expected, state.candidate.finish()}, scored);
  return sums;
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
