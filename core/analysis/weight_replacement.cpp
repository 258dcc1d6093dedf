#include "core/analysis/weight_replacement.h"

#include <ATen/ops/ones.h>
#include <ATen/ops/where.h>
#include <cmath>
#include <utility>

#include "core/analysis/weight_comparison.h"
#include "core/base/error.h"
#include "core/ops/arguments.h"
#include "core/runtime/tensors.h"
#include "core/runtime/weights.h"

namespace twinlens {
namespace {

at::Tensor rounded_by_channel(const at::Tensor& weight, std::optional<int> bits) {
  if (!weight.defined() || !bits) return weight;
  const at::Tensor rows = weight.reshape({weight.size(0), -1});
  const at::Tensor scales = rows.abs().amax(1, true).div(std::exp2(*bits - 1) - 1).clamp_min(1e-30);
  return rows.div(scales).round_().mul_(scales).reshape(weight.sizes());
}

}  // namespace

at::Tensor channel_divisors(const SmoothedChannels& smoothing, std::int64_t count) {
  at::Tensor divisors = at::ones({count});
  for (const auto& [channel, divisor] : smoothing) {
    if (std::cmp_greater_equal(channel, count)) {
      fail("channel {} cannot be smoothed, since the channels go from 0 to {}", channel, count - 1);
    }
    divisors.mutable_data_ptr<float>()[channel] = static_cast<float>(divisor);
  }
  return divisors;
}

at::Tensor weight_for_candidate(const SubgraphPair& pair, NodeId layer, const Models& models,
                                const Sides<Interpreter*>& interpreters,
                                const ChangeSet::Rounding& rounding) {
  const Graph& graph = models[Candidate]->graph();
  const WeightOperand operand = main_weight(graph, graph.nodes[layer]).value_or(WeightOperand());
  at::Tensor weight =
      share_of(effective_weight(pair, Reference, *models[Reference], *interpreters[Reference]),
               pair, layer, *models[Candidate]);
  if (weight.defined() && pair.scalers[Candidate] != none) {
    weight = weight.div(
        input_gains(pair, Candidate, *models[Candidate], *interpreters[Candidate], weight));
  }
  if (weight.defined() && !rounding.smoothing.empty()) {
    const auto groups = static_cast<std::int64_t>(graph.nodes[layer].number("groups", 1));
    const at::Tensor factors =
        over_inputs(channel_divisors(rounding.smoothing, groups * weight.size(1)), weight, groups);
    weight = rounded_by_channel(weight.mul(factors), rounding.bits).div(factors);
  } else {
    weight = rounded_by_channel(weight, rounding.bits);
  }
  weight = weight_as_operand(weight, graph.values[operand.value], operand);
  if (!weight.defined()) fail("the reference's weight does not fit this layer");
  return weight;
}

at::Tensor bias_for_candidate(const SubgraphPair& pair, const Models& models,
                              const Sides<Interpreter*>& interpreters) {
  const Graph& graph = models[Candidate]->graph();
  const at::Tensor bias = effective_bias(pair, *models[Reference], *interpreters[Reference]);
  if (!bias.defined()) fail("the reference has no bias for this layer");
  return bias.to(scalar_type(
      dtype_of(graph.values[layer_bias(graph, graph.nodes[pair.operators[0][Candidate]])])));
}

ReferenceSubgraph::Replaced weight_for_reference(const SubgraphPair& pair, const Models& models,
                                                 const Sides<Interpreter*>& interpreters,
                                                 std::optional<int> bits) {
  const PreparedModel& model = *models[Reference];
  const NodeId layer = pair.operators[0][Reference];
  const std::optional<WeightOperand> operand =
      main_weight(model.graph(), model.graph().nodes[layer]);
  if (!operand || operand->is_packed || pair.metatype == Metatype::Recurrent ||
      pair.unfolded_side == Candidate ||
      !is_floating(dtype_of(model.graph().values[operand->value]))) {
    return {};
  }
  const at::Tensor own =
      weight_by_channel(interpreters[Reference]->tensor(operand->value), *operand);
  const at::Tensor effective = effective_weight(pair, Reference, model, *interpreters[Reference]);
  const at::Tensor rounded =
      bits ? rounded_by_channel(effective, bits)
           : effective_weight(pair, Candidate, *models[Candidate], *interpreters[Candidate]);
  if (!own.defined() || !effective.defined() || !rounded.defined() ||
      rounded.sizes() != own.sizes()) {
    return {};
  }
  // Takes out again whatever was folded in, such as a batch norm's factors.
  const at::Tensor unfolded = at::where(effective.eq(0), own, rounded.mul(own.div(effective)));
  const at::Tensor weight =
      weight_as_operand(unfolded, model.graph().values[operand->value], *operand);
  if (!weight.defined()) return {};
  return {{operand->value, weight}};
}

}  // namespace twinlens
