#include "core/analysis/sweep.h"

#include <algorithm>

#include "core/analysis/graph_editor.h"
#include "core/analysis/lockstep.h"
#include "core/analysis/tensor_statistics.h"
#include "core/base/error.h"

namespace twinlens {
namespace {

using Tensors = std::vector<at::Tensor>;

struct Variant {
  std::size_t index = 0;
  std::optional<GraphEditor::Replacements> replacements;  // Absent if the variant cannot be run.
  NodeId start = none;  // The first node at which it runs differently from the base.
};

SweepSums::Outputs compare(const Tensors& reference, const Tensors& candidate) {
  SweepSums::Outputs sums(std::max(reference.size(), candidate.size()));
  for (std::size_t at = 0; reference.size() == candidate.size() && at < sums.size(); ++at) {
    TensorStatistics statistics(TensorStatistics::Detail::Figures);
    statistics.add(reference[at], candidate[at]);
    sums[at] = statistics.result().sums;
  }
  return sums;
}

void merge_outputs(SweepSums::Outputs& total, const SweepSums::Outputs& more) {
  for (std::size_t at = 0; at < total.size(); ++at) {
    std::optional<ErrorSums>& sums = total[at];
    const std::optional<ErrorSums>& added = more.at(at);
    if (sums && added) {
      *sums += *added;
    } else {
      sums.reset();
    }
  }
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
  for (const std::optional<ErrorSums>& sums : outputs) {
    figures.push_back(sums && sums->mismatched == 0
                          ? OutputFigure{measurement_of(*sums).sqnr, sums->signal, sums->noise}
                          : OutputFigure());
  }
  return figures;
}

struct Sweep::State {
  GraphEditor editor;
  Interpreter reference;
  WatchedRun candidate;
  std::size_t outputs;
  GraphEditor::Replacements base;
  std::vector<Variant> variants;  // By their first changed node.
};

Sweep::Sweep(const Models& models, const Matching& matching, const ChangeSet& base,
             const std::vector<ChangeSet>& variants, const Progress& progress)
    : state_(std::make_unique<State>(
          GraphEditor(models, matching),
          Interpreter(models[Reference]->model, progress, decoded_weight_budget / 2),
          WatchedRun(models[Candidate]->graph(),
                     Interpreter(models[Candidate]->model, progress, decoded_weight_budget / 2)),
          std::max(models[Reference]->graph().outputs.size(),
                   models[Candidate]->graph().outputs.size()))) {
  const GraphEditor& editor = state_->editor;
  editor.apply(state_->base = editor.replacements_for(base), state_->candidate, state_->reference);
  for (ChangeSet both : variants) {
    progress.check();
    Variant& variant = state_->variants.emplace_back(state_->variants.size());
    try {
      variant.start = editor.replacements_for(both).first;
      both.quantizers.insert(base.quantizers.begin(), base.quantizers.end());
      both.float_pairs.insert(base.float_pairs.begin(), base.float_pairs.end());
      const auto& substitutes =
          variant.replacements.emplace(editor.replacements_for(both)).substitutes;
      // A layer in float may spare an earlier float layer the rounding of its result.
      for (const auto& [pair, substitute] : state_->base.substitutes) {
        const auto now = substitutes.find(pair);
        if (substitute.packed && now != substitutes.end() && !now->second.packed) {
          variant.start = std::min(variant.start, matching.pairs[pair].last_operators[Candidate]);
        }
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
  state.reference.start(sample[Reference], index);
  const Tensors expected = state.reference.finish();
  SweepSums sums{.samples = 1};
  sums.variants.assign(state.variants.size(), SweepSums::Outputs(state.outputs));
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
      sums.variants[variant.index] = compare(expected, changed.finish());
    } catch (const Error&) {
      variant.replacements.reset();
    }
  }
  sums.base = compare(expected, state.candidate.finish());
  return sums;
}

void check_changes(const ChangeSet& changes, const Models& models, const Matching& matching) {
  GraphEditor(models, matching).replacements_for(changes);
}

}  // namespace twinlens
