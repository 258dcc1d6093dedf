#include "core/runtime/onnx_attention.h"

#include <onnx/defs/parser.h>
#include <onnx/inliner/inliner.h>

#include <algorithm>

#include "core/base/error.h"

namespace twinlens {
namespace {

constexpr int mask_input = 3;
constexpr int lengths_input = 6;

// Which keys each query may see, where the last query is at the last key that is not padding.
constexpr std::string_view causal_mask = R"({
  zero = Constant <value_int=0> ()
  one = Constant <value_int=1> ()
  by_row = Constant <value_ints=[1]> ()
  by_batch = Constant <value_ints=[1, 2, 3]> ()
  query_size = Shape <start=-2, end=-1> ("input 0")
  key_size = Shape <start=-2, end=-1> ("input 1")
  query_count = Squeeze(query_size)
  key_count = Squeeze(key_size)
  queries = Range(zero, query_count, one)
  keys = Range(zero, key_count, one)
  rows = Unsqueeze(queries, by_row)
  offsets = Sub("input 6", query_count)
  batch_offsets = Unsqueeze(offsets, by_batch)
  last_keys = Add(rows, batch_offsets)
  allowed = LessOrEqual(keys, last_keys)
)";
constexpr std::string_view with_additive_mask = R"(
  minus_one = Constant <value_float=-1.0> ()
  nothing = Constant <value_float=0.0> ()
  forbidden = Div(minus_one, nothing)
  mask = Where(allowed, "input 3", forbidden) })";

// The ONNX library still lines the first query up with the first key, which the standard has
// corrected for padded keys. So the causal mask is built here, and passed as the node's mask.
void add_causal_mask(onnx::GraphProto& graph) {
  onnx::NodeProto node = graph.node(0);
  const auto causal =
      std::ranges::find(*node.mutable_attribute(), "is_causal", &onnx::AttributeProto::name);
  if (causal == node.mutable_attribute()->end() || causal->i() == 0 ||
      node.input_size() <= lengths_input || node.input(lengths_input).empty()) {
    return;
  }
  causal->set_i(0);
  int type = onnx::TensorProto::BOOL;
  std::string text(causal_mask);
  if (node.input(mask_input).empty()) {
    text += "mask = Identity(allowed) }";
  } else {
    type = graph.input(mask_input).type().tensor_type().elem_type();
    text += type == onnx::TensorProto::BOOL ? R"(mask = And(allowed, "input 3") })"
                                            : with_additive_mask;
  }
  graph.clear_node();
  if (!onnx::OnnxParser::Parse(*graph.mutable_node(), text.c_str()).IsOK()) {
    fail("its causal mask cannot be built");
  }
  node.set_input(mask_input, "mask");
  *graph.add_node() = std::move(node);
  onnx::ValueInfoProto& mask = *graph.add_value_info();
  mask.set_name("mask");
  mask.mutable_type()->mutable_tensor_type()->set_elem_type(type);
}

}  // namespace

void write_out_attention(onnx::ModelProto& model) {
  onnx::GraphProto& graph = *model.mutable_graph();
  if (!graph.node(0).domain().empty() || graph.node(0).op_type() != "Attention") return;
  add_causal_mask(graph);
  graph.add_value_info()->mutable_type();  // The inliner asks for the type of an omitted input too.
  onnx::inliner::InlineSelectedFunctions(
      model, *onnx::inliner::FunctionIdSet::Create({{"", "Attention"}}), nullptr);
  graph.clear_value_info();
}

}  // namespace twinlens
