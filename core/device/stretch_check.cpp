#include "core/device/stretch_check.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/analysis/lockstep.h"
#include "core/device/device_tensors.h"
#include "core/device/tolerance.h"
#include "core/runtime/interpreter.h"

namespace twinlens {
namespace {

// A unit in the last place of float16 and of bfloat16, and room for float32 sums in any order.
constexpr double float16_error = 0x1p-10;
constexpr double bfloat16_error = 0x1p-7;
constexpr double float32_error = 0x1p-16;

}  // namespace

Tolerance tolerance_for(const std::vector<RecordedTensor>& tensors) {
  const bool is_coarse = std::ranges::count(tensors, DType::BFloat16, &RecordedTensor::dtype) > 0;
  return {is_coarse ? bfloat16_error : float16_error, 16, true};
}

Tolerance runtime_tolerance(const PreparedModel& model) {
  const auto is_activation = [](const Quantizer& each) { return !is_stored(each.kind); };
  const auto is_narrow = [](const Value& value) {
    return !value.is_constant && dtype_of(value) == DType::Float16;
  };
  const bool has_float16 = std::ranges::any_of(model.graph().values, is_narrow);
  const bool is_coarse = has_float16 || std::ranges::any_of(model.quantizers, is_activation);
  return {is_coarse ? float16_error : float32_error, 4, has_float16};
}

struct StretchCheck::State {
  const Graph& graph;
  const Device& device;
  Tolerance tolerance;
  ValueGrids grids;
  RoundingNoise noise;
  Interpreter exact;
  std::map<std::pair<NodeId, ValueId>, StretchSums> sums;
};

StretchCheck::StretchCheck(const PreparedModel& model, const Device& device,
                           const Tolerance& tolerance, const Progress& progress)
    : state_(std::make_unique<State>(model.graph(), device, tolerance, ValueGrids(model),
                                     RoundingNoise(model.graph(), tolerance),
                                     Interpreter(model.model, progress, decoded_weight_budget))) {}

StretchCheck::~StretchCheck() = default;

// The two runs take each step in turn, so that no tensor is kept.
void StretchCheck::add(const Sample& sample, std::size_t index) {
  State& state = *state_;
  struct Compared {
    at::Tensor expected;
    at::Tensor device;
    at::Tensor noisy;
  };
  std::map<ValueId, Compared> step;
  const Device::Tensors tensors = state.device.run(sample, index);
  const auto substitute = [&](ValueId value, const at::Tensor& computed) {
    at::Tensor device = tensors(value, computed);
    if (device.defined()) step[value] = {computed.clone(), device.clone()};
    return device;
  };
  const auto perturb = [&](ValueId value, const at::Tensor& computed) {
    const auto compared = step.find(value);
    if (compared == step.end()) return state.noise.added_to(value, computed);
    compared->second.noisy = state.noise.added_to(value, computed.clone());
    return state.noise.added_to(value, compared->second.device.clone());
  };
  std::optional<Interpreter> noisy = state.exact.fork();
  state.exact.start(sample, index, {.revise = substitute});
  noisy->start(sample, index, {.revise = perturb});
  while (state.exact.step()) {
    try {
      while (noisy && noisy->next_node() < state.exact.next_node()) noisy->step();
    } catch (const Error&) {
      noisy.reset();
    }
    for (const auto& [value, compared] : std::exchange(step, {})) {
      state.sums.try_emplace({state.graph.values[value].producer, value}, state.tolerance)
          .first->second.add(compared.expected, compared.device, compared.noisy,
                             state.grids.of(value, compared.expected), index);
    }
  }
}

std::vector<std::pair<ValueId, Stretch>> StretchCheck::stretches() const {
  std::vector<std::pair<ValueId, Stretch>> stretches;
  for (const auto& [place, sums] : state_->sums) {
    stretches.emplace_back(place.second, sums.result(state_->graph.values[place.second].name));
  }
  return stretches;
}

std::vector<NodeId> stretch_nodes(const Graph& graph, ValueId end,
                                  const std::function<bool(ValueId)>& is_start) {
  std::set<NodeId> nodes;
  for (std::vector<NodeId> open{graph.values[end].producer}; !open.empty();) {
    const Node& node = graph.nodes[open.back()];
    const bool is_new = nodes.insert(open.back()).second;
    open.pop_back();
    if (!is_new) continue;
    for (const ValueId id : graph.needs(node)) {
      const Node* producer = graph.producer_of(id);
      if (producer != nullptr && !is_start(id) &&
          (producer->role == Role::Operator || producer->role == Role::Quantizer)) {
        open.push_back(graph.values[id].producer);
      }
    }
    std::ranges::copy_if(node.earlier_writers, std::back_inserter(open), [&](NodeId writer) {
      return std::ranges::none_of(graph.nodes[writer].results, is_start);
    });
  }
  return {nodes.begin(), nodes.end()};
}

}  // namespace twinlens
