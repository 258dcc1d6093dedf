#include "core/runtime/onnx_kernels.h"

#include <ATen/ops/_make_per_tensor_quantized_tensor.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/runtime/onnx_gradients.h"
#include "core/runtime/onnx_session.h"

namespace twinlens {
namespace {

using Result = OnnxCall::Result;
using Sessions = std::shared_ptr<const OnnxSessions>;

bool is_quantized(const c10::IValue& value) {
  return value.isTensor() && value.toTensor().is_quantized();
}

bool is_floating(const c10::IValue& value) {
  return value.isTensor() && value.toTensor().is_floating_point();
}

// An operand of the float form. Levels that the file gives as plain integers are dequantized here.
at::Tensor real_operand(const Node& node, const std::string& name, const TensorLookup& lookup) {
  at::Tensor tensor = lookup(node.operand(name));
  if (!tensor.defined()) fail("one of its inputs is no tensor");
  if (tensor.is_quantized()) return tensor.dequantize();
  const ValueId scale = node.operand(name + "_scale");
  if (tensor.is_floating_point() || scale == none) return tensor;
  const ValueId zero_point = node.operand(name + "_zero_point");
  const at::Tensor levels = tensor.to(at::kFloat);
  return (zero_point == none ? levels : levels.sub(lookup(zero_point).item()))
      .mul(lookup(scale).item());
}

// Whether a bypassed quantizer has left floats where the node takes levels.
bool is_given_floats(const Node& node, const ValueLookup& lookup) {
  return std::ranges::any_of(node.arguments, [&](const NamedArgument& named) {
    return !named.is_descriptive && node.argument(named.name + "_scale") != nullptr &&
           named.argument.value() != none && is_floating(lookup(named.argument.value()));
  });
}

void mark_levels(const OnnxCall& call, const c10::IValue& first_operand, Stack& results) {
  const auto mark = [](c10::IValue& levels, double scale, std::int64_t zero_point) {
    if (levels.isTensor() && (levels.toTensor().scalar_type() == at::kByte ||
                              levels.toTensor().scalar_type() == at::kChar)) {
      levels = at::_make_per_tensor_quantized_tensor(levels.toTensor(), scale, zero_point);
    }
  };
  if (call.result == Result::Levels && call.grid) {
    mark(results[0], call.grid->scale, static_cast<std::int64_t>(call.grid->zero_point));
  } else if (call.result == Result::DynamicLevels) {
    mark(results[0], results.at(1).toTensor().item().toDouble(),
         results.at(2).toTensor().item().toLong());
  } else if (call.result == Result::MovedLevels && is_quantized(first_operand)) {
    const at::Tensor& source = first_operand.toTensor();
    for (c10::IValue& result : results) mark(result, source.q_scale(), source.q_zero_point());
  }
}

// The sessions leave out the results that the file does not name.
Stack in_result_order(Stack named, const std::vector<bool>& is_named) {
  Stack results(is_named.size());
  for (std::size_t at = 0, next = 0; at < results.size() && next < named.size(); ++at) {
    if (is_named[at]) results[at] = std::move(named[next++]);
  }
  return results;
}

bool is_standard_attention(const Node& node) { return node.op == "onnx::Attention"; }

// The inputs' types as the node's session takes them.
std::vector<OneNodeModel::Input> session_inputs(const Node& node) {
  std::vector<OneNodeModel::Input> inputs = node.onnx->model.inputs;
  for (OneNodeModel::Input& input : inputs) {
    if (is_standard_attention(node) && dtype_of_onnx(input.element_type) == DType::Float16) {
      input.element_type = onnx_element_type(DType::Float32);
    }
  }
  return inputs;
}

// Written out, attention does not run in float16, and gives NaN for a row that is masked whole. The
// standard asks for zeros there.
Stack run_attention(const Node& node, const OnnxSessions& sessions, Stack values) {
  const c10::ScalarType type = values.at(0).toTensor().scalar_type();
  bool is_finite = true;
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (!is_floating(values[at])) continue;
    const at::Tensor tensor = values[at].toTensor();
    is_finite &= (at < 3 ? tensor.isfinite() : tensor.isfinite().logical_or(tensor.isneginf()))
                     .all()
                     .is_nonzero();
    if (tensor.scalar_type() == at::kHalf) values[at] = tensor.to(at::kFloat);
  }
  Stack results = sessions.run(node.onnx->model.inputs, values);
  for (c10::IValue& result : results) {
    const at::Tensor tensor = result.toTensor();
    result = (is_finite ? tensor.masked_fill(tensor.isnan(), 0) : tensor).to(type);
  }
  return results;
}

Stack run_node(const Node& node, const OnnxSessions& sessions, const ValueLookup& lookup,
               const std::vector<bool>& is_named) {
  const OnnxCall& call = *node.onnx;
  if (call.float_form && is_given_floats(node, lookup)) {
    const TensorLookup tensor = [&](ValueId id) { return lookup(id).toTensor(); };
    std::vector<at::Tensor> results = run_float_form(node, tensor);
    results.at(0) = encoded_result(node, results[0], tensor);
    return {results.begin(), results.end()};
  }
  Stack values;
  for (const ValueId id : node.passed_operands()) values.push_back(lookup(id));
  const c10::IValue first = values.empty() ? c10::IValue() : values[0];
  if (node.info.trait == Trait::Unwraps && is_floating(first)) return {first};
  const auto run = [&](const Stack& given) {
    return in_result_order(is_standard_attention(node) ? run_attention(node, sessions, given)
                                                       : sessions.run(call.model.inputs, given),
                           is_named);
  };
  Stack results = needs_gradient(values) ? run_with_gradient(node, values, run) : run(values);
  mark_levels(call, first, results);
  return results;
}

}  // namespace

std::unordered_map<NodeId, std::string> bind_onnx_kernels(Graph& graph) {
  std::unordered_map<std::string_view, Sessions> shared;
  const auto sessions_of = [&](const OneNodeModel& model, bool is_random) {
    Sessions& known = shared[model.bytes];
    if (!known) known = std::make_shared<const OnnxSessions>(model.bytes, is_random);
    return known;
  };
  std::unordered_map<NodeId, std::string> refusals;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    Node& node = graph.nodes[id];
    if (!node.onnx) continue;
    const OnnxCall& call = *node.onnx;
    Sessions sessions = sessions_of(call.model, node.info.trait == Trait::Random);
    if (std::string refusal = sessions->refusal(session_inputs(node)); !refusal.empty()) {
      refusals.emplace(id, std::move(refusal));
      continue;
    }
    if (call.packs_weights) {
      sessions = std::make_shared<OnnxSessions>(call.model.bytes, false, true);
    }
    std::vector<bool> is_named;
    is_named.reserve(node.results.size());
    for (const ValueId result : node.results) {
      is_named.push_back(!graph.values[result].name.empty());
    }
    Kernel kernel{.run = [sessions, is_named](const Node& own, const ValueLookup& lookup) {
      return run_node(own, *sessions, lookup, is_named);
    }};
    if (const std::optional<FloatForm>& form = call.float_form) {
      kernel.call = [in_float = sessions_of(form->model, false), inputs = form->model.inputs,
                     is_named](Stack& stack) {
        stack = in_result_order(in_float->run(inputs, stack), is_named);
      };
    }
    node.onnx_kernel = std::make_shared<const Kernel>(std::move(kernel));
  }
  return refusals;
}

std::vector<at::Tensor> run_float_form(const Node& node, const TensorLookup& lookup,
                                       bool rounds_input) {
  if (!node.onnx_kernel || !node.onnx->float_form) fail("it cannot run in float");
  const FloatForm& form = *node.onnx->float_form;
  Stack stack;
  for (const std::string& name : form.operands) {
    stack.emplace_back(real_operand(node, name, lookup));
  }
  if (node.onnx->rounds_input && rounds_input) stack[0] = dynamically_rounded(stack[0].toTensor());
  node.onnx_kernel->call(stack);
  std::vector<at::Tensor> results;
  for (const c10::IValue& result : stack) {
    results.push_back(result.isTensor() ? result.toTensor() : at::Tensor());
  }
  if (form.adds_bias) results.at(0) = results[0].add(lookup(node.operand("bias")));
  return results;
}

at::Tensor encoded_result(const Node& node, const at::Tensor& real, const TensorLookup& lookup) {
  const OnnxCall& call = *node.onnx;
  if (call.result == Result::Sums) {
    // One unit is the least that a single product can add, so this rounding adds next to nothing.
    at::Tensor sums = real.to(at::kDouble);
    for (const NamedArgument& named : node.arguments) {
      if (named.name.ends_with("_scale")) sums = sums.div(lookup(named.argument.value()));
    }
    return sums.round().to(at::kInt).reshape(real.sizes());
  }
  if (node.operand("output_scale") == none) return real;
  if (!call.grid) fail("its result has no single grid");
  const at::Tensor levels = quantized_on(real, *call.grid);
  return call.result == Result::Levels ? levels : levels.int_repr();
}

at::Tensor dynamically_rounded(const at::Tensor& input) {
  constexpr int highest = 255;
  if (input.numel() == 0) return input;
  const auto [least, most] = input.aminmax();
  const at::Tensor low = least.clamp_max(0);
  const at::Tensor scale = most.clamp_min(0).sub(low).div(highest);
  if (scale.item().toDouble() == 0) return input;
  const at::Tensor zero_point = low.neg().div(scale).round().clamp(0, highest);
  return input.div(scale).round_().add_(zero_point).clamp_(0, highest).sub_(zero_point).mul_(scale);
}

at::Tensor quantized_on(const at::Tensor& values, const Grid& grid) {
  const at::Tensor levels = values.to(at::kFloat)
                                .div(grid.scale)
                                .round_()
                                .add_(grid.zero_point)
                                .clamp_(grid.lowest_level, grid.highest_level)
                                .to(grid.lowest_level < 0 ? at::kChar : at::kByte);
  return at::_make_per_tensor_quantized_tensor(levels, grid.scale,
                                               static_cast<std::int64_t>(grid.zero_point));
}

}  // namespace twinlens
