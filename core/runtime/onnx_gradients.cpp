// Layers and arithmetic run as LibTorch's operators. Two rules cover the many other operators:
// one that works on each element alone is differentiated numerically, and one that only moves
// elements is run on their indices, which shows where each goes.
#include "core/runtime/onnx_gradients.h"

#include <ATen/ops/adaptive_avg_pool2d.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/convolution.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/where.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "core/base/error.h"

namespace twinlens {
namespace {

using Sizes = std::vector<std::int64_t>;

bool is_recorded(const c10::IValue& value) {
  return value.isTensor() && value.toTensor().defined() && value.toTensor().requires_grad();
}

// One call of an operator.
struct Call {
  const Node& node;
  const Stack& operands;
  const RunOnnxNode& run;

  at::Tensor operator[](std::size_t index) const {
    return index < operands.size() ? operands[index].toTensor() : at::Tensor();
  }

  // One of an arithmetic operator's two terms. A small constant is no operand, but a literal.
  at::Tensor term(std::size_t index) const {
    const NamedArgument& named = node.arguments.at(index);
    if (!named.is_descriptive) return (*this)[node.arguments[0].is_descriptive ? 0 : index];
    const auto* list = named.argument.get<Argument::List>();
    std::vector<double> numbers;
    for (const Argument& item : list != nullptr ? *list : Argument::List{named.argument}) {
      numbers.push_back(item.number().value_or(0));
    }
    const at::Tensor literal = at::tensor(numbers, (*this)[0].options());
    return list != nullptr ? literal : literal[0];
  }

  // A list, where one number stands for `count` equal ones.
  Sizes sizes(std::string_view name, std::int64_t count, double otherwise) const {
    const Argument* argument = node.argument(name);
    const auto* list = argument != nullptr ? argument->get<Argument::List>() : nullptr;
    Sizes sizes(list != nullptr ? list->size() : static_cast<std::size_t>(count));
    for (std::size_t at = 0; at < sizes.size(); ++at) {
      sizes[at] =
          static_cast<std::int64_t>(list != nullptr ? (*list)[at].number().value_or(otherwise)
                                                    : node.number(name, otherwise));
    }
    return sizes;
  }

  // ONNX Runtime's results, with `first` in the place of the first operand if it is given.
  Stack plain(const at::Tensor& first = {}) const {
    const c10::NoGradGuard no_grad;
    Stack given = operands;
    for (c10::IValue& value : given) {
      if (is_recorded(value)) value = value.toTensor().detach();
    }
    if (first.defined()) given[0] = first;
    return run(given);
  }

  at::Tensor result(const at::Tensor& first = {}) const { return plain(first).at(0).toTensor(); }
};

// The values of `exact`, with the gradient of `similar`.
at::Tensor with_gradient_of(const at::Tensor& similar, const at::Tensor& exact) {
  return exact.add(similar.sub(similar.detach()).nan_to_num());
}

at::Tensor elementwise(const Call& call) {
  const at::Tensor x = call[0].detach();
  const at::Tensor size = x.abs();
  const at::Tensor step = size.add(size.mean().mul(0.1)).mul(x.element_size() < 4 ? 3e-2 : 1e-3);
  const at::Tensor slope =
      call.result(x.add(step)).sub(call.result(x.sub(step))).div(step.mul(2)).nan_to_num(0, 0, 0);
  return with_gradient_of(call[0].mul(slope), call.result());
}

Stack moved(const Call& call) {
  constexpr std::int64_t most_exact_indices = 1 << 24;
  Stack indices = call.operands;
  std::vector<at::Tensor> elements;
  std::int64_t count = 0;
  for (c10::IValue& value : indices) {
    if (!value.isTensor() || !value.toTensor().is_floating_point()) continue;
    const at::Tensor tensor = value.toTensor();
    value = tensor.detach().new_full(tensor.sizes(), 0);
    if (!tensor.requires_grad()) continue;
    if (tensor.scalar_type() != at::kFloat || count + tensor.numel() > most_exact_indices) {
      fail("its elements cannot be followed");
    }
    value = at::arange(count + 1, count + 1 + tensor.numel(), at::kFloat).view(tensor.sizes());
    elements.push_back(tensor.flatten());
    count += tensor.numel();
  }
  const at::Tensor all = at::cat(elements);
  const Stack places = call.run(indices);
  Stack results = call.plain();
  for (std::size_t at = 0; at < results.size() && count > 0; ++at) {
    const at::Tensor place = places[at].toTensor().to(at::kLong);
    const at::Tensor exact = results[at].toTensor();
    const at::Tensor taken = all.take(place.sub(1).clamp(0, count - 1));
    // A constant that the operator fills in may look like an index.
    results[at] = at::where(place.gt(0).logical_and(taken.eq(exact)), taken, exact);
  }
  return results;
}

at::Tensor convolution(const Call& call) {
  at::Tensor x = call[0];
  const std::int64_t axes = x.dim() - 2;
  const Sizes stride = call.sizes("stride", axes, 1);
  const Sizes dilation = call.sizes("dilation", axes, 1);
  Sizes padding = call.sizes("padding", axes, 0);
  const Argument* automatic = call.node.argument("auto_pad");
  const std::string* mode = automatic != nullptr ? automatic->get<std::string>() : nullptr;
  const bool is_same = mode != nullptr && mode->starts_with("SAME");
  if (is_same || std::ssize(padding) > axes) {
    Sizes ends;  // As LibTorch lists them: the last axis first.
    for (std::size_t axis = stride.size(); axis-- > 0;) {
      const auto at = static_cast<std::int64_t>(axis) + 2;
      const std::int64_t reach = ((call[1].size(at) - 1) * dilation[axis]) + 1;
      const std::int64_t total =
          std::max<std::int64_t>(reach - ((x.size(at) - 1) % stride[axis]) - 1, 0);
      const std::int64_t before = (total + (is_same && *mode == "SAME_LOWER" ? 1 : 0)) / 2;
      ends.push_back(is_same ? before : padding[axis]);
      ends.push_back(is_same ? total - before : padding[axis + stride.size()]);
    }
    x = at::constant_pad_nd(x, ends);
    padding.assign(stride.size(), 0);
  }
  return at::convolution(x, call[1], call[2], stride, padding, dilation, false,
                         Sizes(stride.size()),
                         static_cast<std::int64_t>(call.node.number("groups", 1)));
}

at::Tensor transposed_convolution(const Call& call) {
  const std::int64_t axes = call[0].dim() - 2;
  return with_gradient_of(
      at::convolution(call[0], call[1], call[2], call.sizes("stride", axes, 1),
                      call.sizes("padding", axes, 0), call.sizes("dilation", axes, 1), true,
                      call.sizes("output_padding", axes, 0),
                      static_cast<std::int64_t>(call.node.number("groups", 1))),
      call.result());
}

at::Tensor gemm(const Call& call) {
  const at::Tensor product = (call.node.number("transA", 0) != 0 ? call[0].t() : call[0])
                                 .mm(call.node.number("transB", 0) != 0 ? call[1].t() : call[1])
                                 .mul(call.node.number("alpha", 1));
  return call[2].defined() ? product.add(call[2], call.node.number("beta", 1)) : product;
}

// Averages over the areas of the result, which is near enough for a ranking.
at::Tensor resized(const Call& call) {
  const at::Tensor exact = call.result();
  return with_gradient_of(at::adaptive_avg_pool2d(call[0], {exact.size(-2), exact.size(-1)}),
                          exact);
}

at::Tensor pooling(const Call& call) {
  const Sizes kernel = call.sizes("kernel_size", 2, 1);
  const Sizes stride = call.sizes("stride", 2, 1);
  const Sizes padding = call.sizes("padding", 2, 0);
  if (call[0].dim() != 4 || padding.size() != 2) return resized(call);
  const at::Tensor exact = call.result();
  const at::Tensor similar = call.node.op == "onnx::MaxPool"
                                 ? at::max_pool2d(call[0], kernel, stride, padding, 1, true)
                                 : at::avg_pool2d(call[0], kernel, stride, padding, true);
  return with_gradient_of(similar.slice(2, 0, exact.size(2)).slice(3, 0, exact.size(3)), exact);
}

Sizes axes_from(std::int64_t first, const at::Tensor& tensor) {
  Sizes axes(static_cast<std::size_t>(first < 0 ? -first : tensor.dim() - first));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

// A constant for each channel, shaped for a tensor whose channels are its second axis.
at::Tensor per_channel(const at::Tensor& constants, const at::Tensor& x) {
  Sizes sizes(static_cast<std::size_t>(x.dim() - 1), 1);
  sizes[0] = -1;
  return constants.reshape(sizes);
}

at::Tensor normalisation(const Call& call) {
  const bool by_instance = call.node.op == "onnx::InstanceNormalization";
  const bool is_centred = by_instance || call.node.op == "onnx::LayerNormalization";
  const Sizes axes =
      axes_from(by_instance ? 2 : static_cast<std::int64_t>(call.node.number("dim", -1)), call[0]);
  const at::Tensor x = is_centred ? call[0].sub(call[0].mean(axes, true)) : call[0];
  const at::Tensor unit =
      x.mul(x.square().mean(axes, true).add(call.node.number("eps", 1e-5)).rsqrt());
  return with_gradient_of(unit.mul(by_instance ? per_channel(call[1], x) : call[1]), call.result());
}

at::Tensor batch_norm(const Call& call) {
  const at::Tensor gains = call[1].mul(call[4].add(call.node.number("eps", 1e-5)).rsqrt());
  return with_gradient_of(call[0].mul(per_channel(gains, call[0])), call.result());
}

at::Tensor reduction(const Call& call) {
  Sizes axes =
      call.node.argument("dim") != nullptr ? call.sizes("dim", 1, 0) : axes_from(0, call[0]);
  if (call[1].defined() && call[1].numel() > 0) {
    const at::Tensor given = call[1].contiguous();
    axes.assign(given.const_data_ptr<std::int64_t>(),
                given.const_data_ptr<std::int64_t>() + given.numel());
  }
  const std::string& op = call.node.op;
  at::Tensor similar = op == "onnx::ReduceSum" ? call[0].sum(axes) : call[0].mean(axes);
  if (op == "onnx::ReduceMax") similar = call[0].amax(axes);
  if (op == "onnx::ReduceL2") similar = call[0].norm(2, axes);
  const at::Tensor exact = call.result();
  return with_gradient_of(similar.reshape(exact.sizes()), exact);
}

at::Tensor softmax(const Call& call) {
  const auto axis = static_cast<std::int64_t>(call.node.number("dim", -1));
  return with_gradient_of(
      call.node.op == "onnx::Softmax" ? call[0].softmax(axis) : call[0].log_softmax(axis),
      call.result());
}

at::Tensor transposed(const Call& call) {
  Sizes order = axes_from(0, call[0]);
  std::ranges::reverse(order);
  return call[0]
      .permute(call.node.argument("perm") != nullptr ? call.sizes("perm", 1, 0) : order)
      .contiguous();
}

at::Tensor reshaped(const Call& call) { return call[0].reshape(call.result().sizes()); }

at::Tensor cast(const Call& call) {
  const at::Tensor exact = call.result();
  return exact.is_floating_point() ? call[0].to(exact.scalar_type()) : exact;
}

using Rule = at::Tensor (*)(const Call&);

const std::map<std::string_view, Rule>& rules() {
  static const std::map<std::string_view, Rule> table{
      {"Add", [](const Call& call) { return call.term(0).add(call.term(1)); }},
      {"Sub", [](const Call& call) { return call.term(0).sub(call.term(1)); }},
      {"Mul", [](const Call& call) { return call.term(0).mul(call.term(1)); }},
      {"Div", [](const Call& call) { return call.term(0).div(call.term(1)); }},
      {"Pow",
       [](const Call& call) { return call.term(0).pow(call.term(1)).to(call[0].scalar_type()); }},
      {"MatMul", [](const Call& call) { return call[0].matmul(call[1]); }},
      {"Relu", [](const Call& call) { return call[0].relu(); }},
      {"Erf", [](const Call& call) { return call[0].erf(); }},
      {"Sigmoid", [](const Call& call) { return call[0].sigmoid(); }},
      {"Expand",
       [](const Call& call) { return call[0].expand(call.result().sizes()).contiguous(); }},
      {"GlobalAveragePool",
       [](const Call& call) { return call[0].mean(axes_from(2, call[0]), true); }},
      {"Conv", convolution},
      {"ConvTranspose", transposed_convolution},
      {"Gemm", gemm},
      {"MaxPool", pooling},
      {"AveragePool", pooling},
      {"Resize", resized},
      {"LayerNormalization", normalisation},
      {"RMSNormalization", normalisation},
      {"SimplifiedLayerNormalization", normalisation},
      {"InstanceNormalization", normalisation},
      {"BatchNormalization", batch_norm},
      {"ReduceMean", reduction},
      {"ReduceSum", reduction},
      {"ReduceMax", reduction},
      {"ReduceL2", reduction},
      {"Softmax", softmax},
      {"LogSoftmax", softmax},
      {"Transpose", transposed},
      {"Reshape", reshaped},
      {"Flatten", reshaped},
      {"Squeeze", reshaped},
      {"Unsqueeze", reshaped},
      {"Identity", reshaped},
      {"Dropout", reshaped},
      {"Cast", cast},
      {"CastLike", cast},
  };
  return table;
}

constexpr auto moving_operators = std::to_array<std::string_view>(
    {"Concat", "Split", "Slice", "Gather", "GatherElements", "GatherND", "ScatterND", "Pad", "Tile",
     "Where", "Trilu", "DepthToSpace", "SpaceToDepth"});

constexpr auto elementwise_operators = std::to_array<std::string_view>(
    {"Abs",       "Neg",   "Sqrt",     "Reciprocal", "Exp",      "Log",         "Sin",
     "Cos",       "Tanh",  "Clip",     "Gelu",       "FastGelu", "BiasGelu",    "QuickGelu",
     "LeakyRelu", "PRelu", "Elu",      "Selu",       "Celu",     "HardSigmoid", "HardSwish",
     "Swish",     "Mish",  "Softplus", "Softsign",   "Min",      "Max"});

}  // namespace

bool needs_gradient(const Stack& operands) {
  return c10::GradMode::is_enabled() && std::ranges::any_of(operands, is_recorded);
}

Stack run_with_gradient(const Node& node, const Stack& operands, const RunOnnxNode& run) {
  const Call call{node, operands, run};
  const std::string_view op = std::string_view(node.op).substr(node.op.rfind(':') + 1);
  if (std::ranges::count(moving_operators, op) > 0) return moved(call);
  const auto rule = rules().find(op);
  if (rule != rules().end() && node.results.size() == 1) return {rule->second(call)};
  if (std::ranges::count(elementwise_operators, op) > 0 &&
      std::none_of(operands.begin() + 1, operands.end(), is_recorded)) {
    return {elementwise(call)};
  }
  Stack results = call.plain();
  const auto is_floating = [](const c10::IValue& value) {
    return value.isTensor() && value.toTensor().is_floating_point();
  };
  if (rule != rules().end()) {
    results[0] = rule->second(call);
  } else if (std::ranges::any_of(results, is_floating)) {
    fail("it has no gradient");
  }
  return results;
}

}  // namespace twinlens
