// An export on a GPU may name kernels that only a GPU has. They are read as the operators that
// compute the same on any device, so that they run, and match those of an export on the CPU.
#include <algorithm>
#include <array>

#include "core/formats/pt2_graph.h"

namespace twinlens::pt2 {
namespace {

constexpr std::string_view flash_attention = "aten::_scaled_dot_product_flash_attention";
constexpr auto gpu_attentions =
    std::to_array<std::string_view>({flash_attention, "aten::_scaled_dot_product_cudnn_attention",
                                     "aten::_scaled_dot_product_efficient_attention"});

// torchao multiplies int8 matrices with out_dtype(mm, int32, a, b).
bool respell_integer_product(const Graph& graph, Node& node) {
  if (node.op != "higher_order::out_dtype" || node.arguments.size() != 4) return false;
  const auto* target = node.arguments[0].argument.get<std::string>();
  const auto* result_type = node.arguments[1].argument.get<DType>();
  const auto is_int8 = [&](std::size_t position) {
    const ValueId id = node.arguments[position].argument.value();
    return id != none && dtype_of(graph.values[id]) == DType::Int8;
  };
  if (target == nullptr || *target != "torch.ops.aten.mm.default" || result_type == nullptr ||
      *result_type != DType::Int32 || !is_int8(2) || !is_int8(3)) {
    return false;
  }
  node.op = "aten::_int_mm";
  node.arguments = {{"self", node.arguments[2].argument}, {"mat2", node.arguments[3].argument}};
  return true;
}

bool respell_attention(const Graph& graph, Node& node) {
  if (std::ranges::count(gpu_attentions, node.op) == 0 || !node.overload.empty() ||
      node.operand("query") == none || node.operand("key") == none) {
    return false;
  }
  // Both have the axes batch, head, position and feature.
  const Shape& query = shape_of(graph.values[node.operand("query")]);
  const Shape& key = shape_of(graph.values[node.operand("key")]);
  if (query.size() != 4 || key.size() != 4) return false;
  // Flash attention aligns a causal mask with the last key, and the other kernels with the first.
  const Argument* causal = node.argument("is_causal");
  const bool is_causal =
      causal != nullptr && (causal->get<bool>() == nullptr || *causal->get<bool>());
  if (node.op == flash_attention && is_causal && query[2] != key[2]) return false;

  node.op = "aten::scaled_dot_product_attention";
  std::erase_if(node.arguments, [](const NamedArgument& named) {
    return named.name == "compute_log_sumexp" || named.name == "return_debug_mask";
  });
  for (NamedArgument& named : node.arguments) {
    if (named.name == "attn_bias") named.name = "attn_mask";
  }
  if (query[1] != key[1]) node.arguments.push_back({"enable_gqa", {true}});
  return true;
}

}  // namespace

bool GraphReader::respell_gpu_operator(Json json, Node& node) {
  if (!respell_integer_product(graph_, node) && !respell_attention(graph_, node)) return false;
  for (const std::string_view name : result_names(json)) {
    if (node.results.empty()) {
      node.results.push_back(declare(name));
    } else {
      Node kernel;
      set_operator(kernel, json["target"]);
      gpu_only_results_.emplace(name, kernel.op);
    }
  }
  return true;
}

}  // namespace twinlens::pt2
