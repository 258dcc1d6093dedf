// Describes ONNX's quantized nodes in real values, so that later code need not know how each one
// encodes them. An integer operator gets its weights decoded, as descriptive arguments, and a float
// form. A tensor of levels that operators pass on is marked with its grid.
#include <algorithm>
#include <cmath>

#include "core/onnx/attributes.h"
#include "core/onnx/graph_reader.h"
#include "core/onnx/one_node_model.h"
#include "core/ops/arguments.h"
#include "core/ops/quantizers.h"

namespace twinlens::from_onnx {
namespace {

using Result = OnnxCall::Result;

// The operator set in which the float forms are written.
constexpr int float_opset = 19;
// No exporter puts more nodes between an integer product and its scale.
constexpr int most_steps = 4;

Argument ref(ValueId id) { return id == none ? Argument() : Argument{ValueRef{id}}; }

void add_limits(Node& node, int bits, bool is_signed) {
  const std::int64_t levels = std::int64_t{1} << bits;
  const std::int64_t lowest = is_signed ? -levels / 2 : 0;
  node.arguments.push_back({"quant_min", {lowest}, true});
  node.arguments.push_back({"quant_max", {lowest + levels - 1}, true});
}

// Makes the argument the levels behind a descriptive one of its old name.
void replace_by_decoded(Node& node, const std::string& operand, ValueId decoded) {
  NamedArgument& levels = *std::ranges::find(node.arguments, operand, &NamedArgument::name);
  levels.name += "_levels";
  levels.is_encoding = true;
  node.arguments.push_back({operand, ref(decoded), true});
}

FloatForm float_form_of(const Node& node, const onnx::NodeProto& proto,
                        const std::vector<std::string>& operands, TensorReader& tensors) {
  OneNodeBuilder builder(proto, {{"", float_opset}}, tensors);
  FloatForm form{.adds_bias = node.operand("bias") != none};
  for (const std::string& operand : operands) {
    form.adds_bias &= operand != "bias";
    if (node.operand(operand) == none) {
      builder.skip_input();
    } else {
      builder.add_input({});
      form.operands.push_back(operand);
    }
  }
  form.model = builder.finish();
  return form;
}

}  // namespace

void GraphReader::describe_levels(Draft& draft, const OnnxOperator* known) {
  const Node& node = draft.node;
  const std::vector<ValueId> operands = node.operands();
  if (known == nullptr || operands.empty() || node.results.empty()) return;
  const DType first = dtype_of(graph_.values[operands[0]]);
  if (node.info.metatype == Metatype::Quantize) {
    describe_quantizer(draft);
  } else if (!known->float_operator.empty()) {
    describe_integer_operator(draft, *known);
  } else if (draft.proto.op_type() == "Gather" && draft.slots[0] == "weight" && is_byte(first)) {
    describe_integer_table(draft);
  } else if (is_quantized_dtype(first) && node.info.metatype != Metatype::Cast &&
             node.info.canonical != "aten::nonzero" &&
             (keeps_values(node) || node.info.metatype == Metatype::Resampling)) {
    for (const ValueId id : node.results) {
      std::optional<TensorType>& type = graph_.values[id].type;
      if (type && type->dtype == DType::Unknown) {
        type->dtype = dtype_of_onnx(onnx_element_type(first));
      }
    }
    mark_as_levels(draft, Result::MovedLevels);
  }
}

// Levels that a graph returns, or casts in order to compute with them, stay plain integers.
void GraphReader::mark_as_levels(Draft& draft, Result result) {
  const auto [begin, end] = readers_.equal_range(draft.proto.output(0));
  const auto casts = [](const auto& reader) {
    return reader.second->op_type().starts_with("Cast");
  };
  const auto is_returned = [&](const std::string& name) { return outputs_.contains(name); };
  if (std::ranges::any_of(draft.proto.output(), is_returned) || std::any_of(begin, end, casts) ||
      !is_byte(dtype_of(graph_.values[draft.node.results[0]]))) {
    return;
  }
  draft.call.result = result;
  for (const ValueId id : draft.node.results) {
    std::optional<TensorType>& type = graph_.values[id].type;
    if (type && is_byte(type->dtype)) {
      type->dtype = type->dtype == DType::Int8 ? DType::QInt8 : DType::QUInt8;
    }
    if (result != Result::MovedLevels) break;
  }
}

std::optional<Grid> GraphReader::grid_of(ValueId scale, ValueId zero_point, DType dtype) const {
  const std::optional<double> step = literal(scale).value_or(Argument()).number();
  const std::optional<double> zero =
      zero_point == none ? 0 : literal(zero_point).value_or(Argument()).number();
  const double lowest = dtype == DType::Int8 ? -128 : 0;
  if (!step || !zero || !is_byte(dtype) || !std::isnormal(*step) || *step < 0 || *zero < lowest ||
      *zero > lowest + 255) {
    return std::nullopt;
  }
  return Grid{static_cast<float>(*step), *zero, lowest, lowest + 255};
}

void GraphReader::describe_quantizer(Draft& draft) {
  Node& node = draft.node;
  const std::string& op = draft.proto.op_type();
  const ValueId input = node.operands()[0];
  const bool dequantizes = op == "DequantizeLinear";
  const ValueId levels = dequantizes ? input : node.results[0];
  int& element_type = file_.facts[levels].input.element_type;
  std::optional<TensorType>& type = graph_.values[levels].type;
  if (const ValueId zero_point = node.operand("zero_point");
      element_type == 0 && !dequantizes && type) {
    element_type =
        zero_point == none ? onnx::TensorProto::UINT8 : file_.facts[zero_point].input.element_type;
    type->dtype = dtype_of_onnx(element_type);
  }
  const DType dtype = dtype_of_onnx(element_type);
  const int bits = packed_bits(element_type);
  node.arguments.push_back({"dtype", {dtype}, true});
  if (bits > 0 && element_type != onnx::TensorProto::FLOAT4E2M1) {
    add_limits(node, bits, dtype == DType::Int8);
  }
  node.info.canonical = "onnx::" + op;
  if (dequantizes) {
    const bool is_marked = is_quantized_dtype(dtype_of(graph_.values[input]));
    node.info.trait = is_marked ? Trait::Unwraps : Trait::Dequantizes;
    return;
  }
  const auto [begin, end] = readers_.equal_range(draft.proto.output(0));
  const bool is_read_as_levels = std::any_of(begin, end, [](const auto& reader) {
    return reader.second->op_type() != "DequantizeLinear" && reader.second->op_type() != "Shape";
  });
  const bool is_dynamic = op == "DynamicQuantizeLinear" && node.results.size() == 3;
  draft.call.grid = grid_of(node.operand("scale"), node.operand("zero_point"), dtype);
  if (!is_constant(input) && bits == 0 && (is_dynamic || (is_read_as_levels && draft.call.grid))) {
    mark_as_levels(draft, is_dynamic ? Result::DynamicLevels : Result::Levels);
  }
  if (draft.call.result == Result::Plain) {
    node.info.trait = op == "QuantizeLinear" ? Trait::Quantizes : Trait::Plain;
  }
}

// The values that an integer product's result is multiplied by, after any bias and the cast.
std::vector<ValueId> GraphReader::factors_after(const std::string& result) const {
  std::vector<ValueId> factors;
  const std::string* current = &result;
  for (int step = 0; step < most_steps && readers_.count(*current) == 1; ++step) {
    const onnx::NodeProto& next = *readers_.find(*current)->second;
    const std::string& op = next.op_type();
    if ((op != "Add" && op != "Cast" && op != "Mul") || next.output_size() != 1) break;
    for (const std::string& name : next.input()) {
      if (op != "Mul" || name == *current) continue;
      const auto producer = producers_.find(name);
      if (producer == producers_.end() || producer->second->op_type() != "Mul") {
        factors.push_back(find(name));
        continue;
      }
      for (const std::string& factor : producer->second->input()) factors.push_back(find(factor));
    }
    current = &next.output(0);
  }
  return factors;
}

// MatMulInteger and ConvInteger take no scales. Their operands' are those that later nodes multiply
// the sums by. Returns false if those are not found.
bool GraphReader::add_scales_of_sums(Draft& draft, const std::vector<std::string>& operands) {
  Node& node = draft.node;
  std::vector<ValueId> factors = factors_after(draft.proto.output(0));
  for (const std::string& operand : operands) {
    const ValueId id = node.operand(operand);
    if (id == none) return false;
    auto scale = std::ranges::find_if(factors, [&](ValueId each) { return is_constant(each); });
    if (!is_constant(id)) {
      const NodeId producer = graph_.values[id].producer;
      const Node& quantize = graph_.nodes[producer];
      if (quantize.info.trait != Trait::FakeQuantizes) return false;
      scale = std::ranges::find(
          factors, quantize.results.size() > 1 ? quantize.results[1] : quantize.operand("scale"));
    }
    if (scale == factors.end() || *scale == none) return false;
    if (operand == "weight" && element_count(graph_.values[*scale]) != 1) return false;
    node.arguments.push_back({operand + "_scale", ref(*scale), true});
    factors.erase(scale);
  }
  draft.call.result = Result::Sums;
  return true;
}

// The node that decodes a stored operand, without its name. Sets `shape` to that of its result.
std::optional<Node> GraphReader::decoder_for(const Draft& draft, const std::string& operand,
                                             ValueId scale, Shape& shape) {
  const onnx::NodeProto& proto = draft.proto;
  const ValueId levels = draft.node.operand(operand);
  shape = shape_of(graph_.values[levels]);
  Node decoder{.arguments = {{"levels", ref(levels)},
                             {"scale", ref(scale)},
                             {"zero_point", ref(draft.node.operand(operand + "_zero_point"))}}};
  if (proto.op_type() == "DynamicQuantizeLSTM") {
    if (shape.size() != 3) return std::nullopt;
    std::swap(shape[1], shape[2]);
    decoder.op = "twinlens::dequantize_gates";
    return decoder;
  }
  if (proto.op_type() != "MatMulNBits" && proto.op_type() != "GatherBlockQuantized") {
    decoder.op = "twinlens::dequantize_axis";
    decoder.arguments.push_back({"axis", {std::int64_t{operand == "other" ? -1 : 0}}});
    return decoder;
  }
  const OneNodeModel::Input& stored = file_.facts[levels].input;
  const bool is_table = operand == "weight";
  const std::int64_t bits =
      stored.packed_shape ? packed_bits(stored.element_type) : integer_attribute(proto, "bits", 4);
  if (shape.size() < 2 || (bits != 2 && bits != 4 && bits != 8) ||
      draft.node.operand("group_indices") != none ||
      (is_table && (shape.size() != 2 || integer_attribute(proto, "gather_axis", 0) != 0 ||
                    std::abs(integer_attribute(proto, "quantize_axis", 1) % 2) != 1))) {
    return std::nullopt;
  }
  const std::int64_t columns =
      is_table ? shape[1].size * (8 / bits) : integer_attribute(proto, "K", 0);
  shape = is_table ? Shape{shape[0], {columns}} : Shape{{columns}, shape[0]};
  decoder.op = "twinlens::dequantize_blocks";
  const bool is_signed = dtype_of(graph_.values[levels]) == DType::Int8;
  decoder.arguments.insert(
      decoder.arguments.end(),
      {{"bits", {bits}},
       {"block_size", {integer_attribute(proto, "block_size", 128)}},
       {"columns", {columns}},
       // Without a zero point, ONNX's own 4-bit types have 0, and plain bytes their middle level.
       {"typed", {stored.packed_shape.has_value()}},
       {"transposed", {!is_table}}});
  add_limits(decoder, static_cast<int>(bits), is_signed);
  return decoder;
}

// Returns false if the operand is stored in a form that cannot be decoded.
bool GraphReader::decode_operand(Draft& draft, const std::string& operand) {
  Node& node = draft.node;
  const ValueId levels = node.operand(operand);
  if (!is_constant(levels)) return true;
  ValueId scale = node.operand(operand + "_scale");
  if (operand == "bias" && dtype_of(graph_.values[levels]) == DType::Int32) {
    const ValueId input = node.operand("input_scale");
    const ValueId weight = std::min(node.operand("weight_scale"), node.operand("other_scale"));
    if (!is_constant(input) || !is_constant(weight)) return false;
    scale = add_helper({.name = node.name + "/bias_scale",
                        .op = "aten::mul",
                        .overload = "Tensor",
                        .arguments = {{"self", ref(weight)}, {"other", ref(input)}}},
                       graph_.values[weight].type);
  }
  if (scale == none) return true;
  TensorType type{dtype_of(graph_.values[scale])};
  std::optional<Node> decoder = decoder_for(draft, operand, scale, type.shape);
  if (!decoder) return false;
  decoder->name = node.name + '/' + operand;
  replace_by_decoded(node, operand, add_helper(std::move(*decoder), std::move(type)));
  return true;
}

void GraphReader::describe_integer_operator(Draft& draft, const OnnxOperator& known) {
  Node& node = draft.node;
  const std::string& op = draft.proto.op_type();
  std::vector<std::string> operands = known.float_inputs;
  if (std::ranges::count(draft.slots, "weight") > 0) {
    std::ranges::replace(operands, "other", "weight");
  }
  for (std::size_t at = 2; op == "QLinearConcat" && at < draft.slots.size(); at += 3) {
    operands.push_back(draft.slots[at]);
  }
  const onnx::AttributeProto* alpha = find_attribute(draft.proto, "alpha");
  bool has_form = integer_attribute(draft.proto, "channels_last", 0) == 0 &&
                  (op != "QGemm" || alpha == nullptr || alpha->f() == 1);
  if (op.ends_with("Integer")) has_form = add_scales_of_sums(draft, operands);
  for (NamedArgument& named : node.arguments) {
    named.is_encoding = named.name.ends_with("_scale") || named.name.ends_with("_zero_point");
  }
  for (const std::string& operand : operands) has_form = has_form && decode_operand(draft, operand);
  // Levels that are not decoded must not be taken for a weight.
  for (NamedArgument& named : node.arguments) {
    if (!has_form && (named.name == "weight" || named.name == "other")) named.name += "_levels";
  }
  if (has_form) {
    draft.call.float_form = float_form_of(node, as_float_node(draft.proto, known.float_operator),
                                          operands, file_.tensors);
  }
  draft.call.rounds_input = op.starts_with("DynamicQuantize");
  draft.call.packs_weights =
      op == "MatMulNBits" && std::ranges::all_of(node.arguments, [&](const NamedArgument& named) {
        return named.name == "input" || named.argument.value() == none ||
               is_constant(named.argument.value());
      });
  const ValueId zero_point = node.operand("output_zero_point");
  std::optional<TensorType>& type = graph_.values[node.results[0]].type;
  if (zero_point == none || !type) return;
  const DType dtype = type->dtype = dtype_of(graph_.values[zero_point]);
  draft.call.grid = grid_of(node.operand("output_scale"), zero_point, dtype);
  node.arguments.push_back({"dtype", {dtype}, true, true});
  if (draft.call.grid) mark_as_levels(draft, Result::Levels);
}

// An embedding whose rows are gathered as levels has the grid that their reader gives them.
void GraphReader::describe_integer_table(Draft& draft) {
  Node& node = draft.node;
  const std::string& result = draft.proto.output(0);
  const auto reader = readers_.find(result);
  const OnnxOperator* known =
      reader == readers_.end()
          ? nullptr
          : find_onnx_operator(reader->second->domain(), reader->second->op_type());
  if (known == nullptr) return;
  const auto& inputs = reader->second->input();
  const auto position =
      static_cast<std::size_t>(std::ranges::find(inputs, result) - inputs.begin());
  const auto parameter = [&](const std::string& suffix) {
    const bool is_bare = reader->second->op_type() == "DequantizeLinear";
    const std::string name = is_bare || position >= known->inputs.size()
                                 ? suffix
                                 : known->inputs[position] + '_' + suffix;
    const auto at = std::ranges::find(known->inputs, name) - known->inputs.begin();
    return at < std::min<std::ptrdiff_t>(inputs.size(), std::ssize(known->inputs))
               ? find(inputs[static_cast<int>(at)])
               : none;
  };
  const DType dtype = dtype_of(graph_.values[node.operand("weight")]);
  draft.call.grid = grid_of(parameter("scale"), parameter("zero_point"), dtype);
  std::optional<TensorType>& type = graph_.values[node.results[0]].type;
  if (!draft.call.grid || !type) return;
  type->dtype = dtype;
  node.arguments.push_back({"weight_scale", ref(parameter("scale")), true, true});
  node.arguments.push_back({"weight_zero_point", ref(parameter("zero_point")), true, true});
  decode_operand(draft, "weight");
  draft.call.float_form = float_form_of(node, draft.proto, {"weight", "indices"}, file_.tensors);
  mark_as_levels(draft, Result::Levels);
}

}  // namespace twinlens::from_onnx
