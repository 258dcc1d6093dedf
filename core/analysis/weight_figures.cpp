#include "core/analysis/weight_figures.h"

#include <algorithm>

#include "core/analysis/gauge.h"
#include "core/runtime/weights.h"

namespace twinlens {
namespace {

at::Tensor effective_weight(const SubgraphPair& pair, Side side, const PreparedModel& model,
                            Interpreter& interpreter) {
  const Graph& graph = model.graph();
  const NodeId main = pair.operators[0][side];
  const auto operand = main_weight(graph, graph.nodes[main]);
  at::Tensor weight = operand ? weight_by_channel(interpreter, *operand) : at::Tensor();
  if (!weight.defined() || pair.unfolded_side != side) return weight;

  const at::Tensor gains =
      batch_norm_gains(interpreter, graph.nodes[model.foldable_norms.at(main)]);
  if (!gains.defined() || gains.numel() != weight.size(0)) return {};
  std::vector<std::int64_t> shape(static_cast<std::size_t>(weight.dim()), 1);
  shape[0] = -1;
  return weight.to(at::kDouble).mul(gains.reshape(shape));
}

std::vector<at::Tensor> constants_of(const Graph& graph, NodeId id, Interpreter& interpreter) {
  std::vector<at::Tensor> tensors;
  for (const ValueId operand : graph.nodes[id].operands()) {
    const Value& value = graph.values[operand];
    if (value.is_stored() || graph.nodes[value.producer].role == Role::WeightDecoding) {
      tensors.push_back(interpreter.weight(operand));
    }
  }
  return tensors;
}

bool identical(const at::Tensor& a, const at::Tensor& b) {
  if (!a.defined() || !b.defined()) return a.defined() == b.defined();
  return a.scalar_type() == b.scalar_type() && a.equal(b);
}

}  // namespace

PairFigures compare_weights(const SubgraphPair& pair, const Models& models,
                            const Sides<Interpreter*>& interpreters) {
  PairFigures figures;
  const at::Tensor ours =
      effective_weight(pair, Reference, *models[Reference], *interpreters[Reference]);
  const at::Tensor theirs =
      effective_weight(pair, Candidate, *models[Candidate], *interpreters[Candidate]);
  if (ours.defined() && theirs.defined()) {
    Gauge gauge;
    gauge.add(ours, theirs);
    figures.weight = gauge.result();
    figures.constants_differ = figures.weight->max_error.value_or(0) > 0;
  }
  for (const auto& [a, b] : pair.operators) {
    if (figures.constants_differ || a == none || b == none) continue;
    figures.constants_differ = !std::ranges::equal(
        constants_of(models[Reference]->graph(), a, *interpreters[Reference]),
        constants_of(models[Candidate]->graph(), b, *interpreters[Candidate]), identical);
  }
  return figures;
}

}  // namespace twinlens
