#include "core/analysis/sweep.h"

#include <algorithm>

#include "core/analysis/graph_editor.h"
#include "core/analysis/lockstep.h"
#include "core/analysis/output_statistics.h"
#include "core/base/error.h"

namespace twinlens {
namespace {

using Tensors = std::vector<at::Tensor>;

struct Variant {
  std::size_t index = 0;
  std::optional<GraphEditor::Replacements> replacements;  // Absent if the variant cannot be run.
  NodeId start = none;  // The first node at which it runs differently from the base.
};

// `outputs` have located their parts in this sample, and have no samples yet.
SweepSums::Outputs compare(std::vector<OutputStatistics> outputs, const Tensors& reference,
                           const Tensors& candidate) {
  SweepSums::Outputs sums(outputs.size());
  for (std::size_t at = 0; at < std::min(reference.size(), candidate.size()); ++at) {
    outputs[at].add(reference[at], candidate[at]);
    const Measurement result = outputs[at].result();
    sums[at].push_back(result.sums);
    for (const Measurement& part : result.parts) sums[at].push_back(part.sums);
  }
  return sums;
}

void merge_outputs(SweepSums::Outputs& total, const SweepSums::Outputs& more) {
  for (std::size_t output = 0; output < total.size(); ++output) {
    total[output].resize(std::min(total[output].size(), more.at(output).size()));
    for (std::size_t at = 0; at < total[output].size(); ++at) {
      std::optional<ErrorSums>& sums = total[output][at];
      const std::optional<ErrorSums>& added = more[output][at];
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
  for (const auto& sums : outputs) {
    OutputFigure& figure = figures.emplace_back(sums.empty() ? OutputFigure() : figure_of(sums[0]));
    for (std::size_t at = 1; at < sums.size(); ++at) figure.parts.push_back(figure_of(sums[at]));
  }
  return figures;
}

struct Sweep::State {
  State(const Models& models, const Matching& matching, const Progress& progress)
      : editor(models, matching),
        reference(models[Reference]->model, progress, decoded_weight_budget / 2),
        candidate(models[Candidate]->graph(),
                  Interpreter(models[Candidate]->model, progress, decoded_weight_budget / 2)) {}

  GraphEditor editor;
  Interpreter reference;
  WatchedRun candidate;
  std::vector<OutputStatistics> outputs;
  GraphEditor::Replacements base;
  std::vector<Variant> variants;  // By their first changed node.
};

Sweep::Sweep(const Models& models, const Matching& matching, const ChangeSet& base,
             const std::vector<ChangeSet>& variants, const Progress& progress)
    : state_(std::make_unique<State>(models, matching, progress)) {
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

SweepSums Sweep::run(const Sides<Sample>& sample, std::size_t index,
                     const std::function<void(double)>& advanced) {
  State& state = *state_;
  state.reference.start(sample[Reference], index, {[&](ValueId value, const at::Tensor& tensor) {
                          for (OutputStatistics& output : state.outputs) {
                            output.observe(value, tensor);
                          }
                        }});
  const Tensors expected = state.reference.finish();
  for (OutputStatistics& output : state.outputs) output.locate(state.reference);
  SweepSums sums{.samples = 1};
  sums.variants.assign(state.variants.size(), SweepSums::Outputs(state.outputs.size()));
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
      sums.variants[variant.index] = compare(state.outputs, expected, changed.finish());
    } catch (const Error&) {
      variant.replacements.reset();
    }
  }
  sums.base = compare(state.outputs, expected, state.candidate.finish());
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
