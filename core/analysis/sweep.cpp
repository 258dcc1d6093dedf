#include "core/analysis/sweep.h"

#include <algorithm>
#include <numeric>
#include "core/analysis/gauge.h"
#include "core/analysis/lockstep.h"
#include "core/analysis/surgeon.h"
#include "core/base/error.h"

namespace twinlens {
namespace {

constexpr std::int64_t most_shown_elements = 1 << 26;

struct Variant {
  std::optional<Surgeon::Plan> plan;
  NodeId start = none;
  Gauge gauge{Gauge::Detail::Figures};
};

std::optional<Sqnr> figure_of(const Gauge& gauge) {
  const Measurement result = gauge.result();
  return result.mismatched > 0 ? std::nullopt : result.sqnr;
}

at::Tensor first_of(const std::vector<at::Tensor>& outputs) {
  return outputs.empty() ? at::Tensor() : outputs[0];
}

}  // namespace

struct Sweep::State {
  Surgeon surgeon;
  Interpreter reference;
  Runner candidate;
  Surgeon::Plan plan;
  Gauge gauge{Gauge::Detail::Figures};
  std::vector<Variant> variants;
};

Sweep::Sweep(const Models& models, const Matching& matching, const Intervention& base,
             const std::vector<Intervention>& variants, const Progress& progress)
    : state_(std::make_unique<State>(
          Surgeon(models, matching),
          Interpreter(models[Reference]->model, progress, decoded_weight_budget / 2),
          Runner(models[Candidate]->graph(),
                 Interpreter(models[Candidate]->model, progress, decoded_weight_budget / 2)))) {
  const Surgeon& surgeon = state_->surgeon;
  surgeon.apply(state_->plan = surgeon.plan(base), state_->candidate, state_->reference);
  for (Intervention both : variants) {
    progress.check();
    Variant& variant = state_->variants.emplace_back();
    try {
      variant.start = surgeon.plan(both).first;
      both.quantizers.insert(base.quantizers.begin(), base.quantizers.end());
      both.float_pairs.insert(base.float_pairs.begin(), base.float_pairs.end());
      variant.plan = surgeon.plan(both);
      // A layer in float may spare an earlier one its rounding.
      for (const auto& [pair, island] : state_->plan.islands) {
        const auto now = variant.plan->islands.find(pair);
        if (island.packed && now != variant.plan->islands.end() && !now->second.packed) {
          variant.start = std::min(variant.start, matching.pairs[pair].tails[Candidate]);
        }
      }
    } catch (const Error& error) {
      variant.gauge.spoil(error.what());
    }
  }
}

Sweep::~Sweep() = default;

void Sweep::run(const Sides<Sample>& sample, std::size_t index,
                const std::function<void(double)>& advanced) {
  State& state = *state_;
  state.reference.start(sample[Reference], index);
  const at::Tensor truth = first_of(state.reference.finish());
  std::vector<Variant*> order;
  order.reserve(state.variants.size());
  for (Variant& variant : state.variants) order.push_back(&variant);
  std::ranges::stable_sort(order, {}, &Variant::start);

  state.candidate.start(sample[Candidate], index);
  for (std::size_t at = 0; at < order.size(); ++at) {
    Variant& variant = *order[at];
    if (!variant.plan) continue;
    // Later variants have less left to run.
    const double share = static_cast<double>(at) / static_cast<double>(order.size());
    advanced(share * (2 - share));
    while (state.candidate.interpreter().next_node() < variant.start) state.candidate.step();
    Runner twin = state.candidate.fork();
    state.surgeon.apply(*variant.plan, twin, state.reference);
    try {
      variant.gauge.add(truth, first_of(twin.finish()));
    } catch (const Error& error) {
      variant.gauge.spoil(error.what());
      variant.plan.reset();
    }
  }
  state.gauge.add(truth, first_of(state.candidate.finish()));
}

std::optional<Sqnr> Sweep::base() const { return figure_of(state_->gauge); }

std::optional<Sqnr> Sweep::variant(std::size_t index) const {
  return figure_of(state_->variants.at(index).gauge);
}

std::string obstacle_to(const Intervention& intervention, const Models& models,
                        const Matching& matching) {
  try {
    Surgeon(models, matching).plan(intervention);
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

TensorPair tensors_of(const Sides<ValueId>& values, const Models& models, const Matching& matching,
                      const Intervention& intervention, const Sides<Sample>& sample,
                      std::size_t index, const Progress& progress) {
  Sides<at::Tensor> tensors;
  const auto keep = [&](Side side) -> Interpreter::Hooks {
    return {[&, side](ValueId value, const at::Tensor& tensor) {
      if (value != values[side] || tensors[side].defined()) return;
      if (tensor.numel() > most_shown_elements) {
        fail("This tensor has more than {} elements, too many to show. Use a smaller batch.",
             most_shown_elements);
      }
      const at::Tensor plain = dense_values(tensor);
      tensors[side] = (plain.is_complex() ? plain.abs() : plain)
                          .to(at::kFloat, false, true, c10::MemoryFormat::Contiguous);
    }};
  };
  Interpreter reference(models[Reference]->model, progress, 0);
  reference.start(sample[Reference], index, keep(Reference));
  while (!tensors[Reference].defined() && reference.step()) {
  }
  const Surgeon surgeon(models, matching);
  const Surgeon::Plan plan = surgeon.plan(intervention);
  Runner candidate(models[Candidate]->graph(), Interpreter(models[Candidate]->model, progress, 0));
  surgeon.apply(plan, candidate, reference);
  candidate.start(sample[Candidate], index, keep(Candidate));
  while (!tensors[Candidate].defined() && candidate.step()) {
  }
  const auto& [ours, theirs] = tensors;
  if (!ours.defined() || !theirs.defined() || ours.sizes() != theirs.sizes() || ours.numel() == 0) {
    fail("This sample gives no two tensors of one shape here. Choose another sample or pair.");
  }
  TensorPair pair{.shape = ours.sizes().vec()};
  while (pair.shape.size() < 2) pair.shape.insert(pair.shape.begin(), 1);
  for (const Side side : both_sides) {
    pair.values[side].assign(tensors[side].const_data_ptr<float>(),
                             tensors[side].const_data_ptr<float>() + ours.numel());
  }
  return pair;
}

}  // namespace twinlens
