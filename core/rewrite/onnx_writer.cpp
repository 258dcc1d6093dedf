// Writes the changes into an ONNX file in QDQ, dynamic or 4-bit form.
#include <ATen/ops/scalar_tensor.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/graph/onnx_call.h"
#include "core/ops/arguments.h"
#include "core/rewrite/model_writer.h"
#include "core/rewrite/onnx_document.h"
#include "core/runtime/interpreter.h"
#include "core/runtime/tensors.h"

namespace twinlens {
namespace {

using Types = onnx::TensorProto;

constexpr std::int64_t first_opset_with_axes = 13;
constexpr std::int64_t first_opset_with_16_bits = 21;

std::int64_t integer_in(const Node& node, std::string_view name, double otherwise = 0) {
  return static_cast<std::int64_t>(node.number(name, otherwise));
}

bool is_dequantize(const Node& node) { return node.op.ends_with("::DequantizeLinear"); }

// Where a layer's weight is stored.
struct StoredWeight {
  // A DequantizeLinear, or what the reader made for an integer operator.
  const Node* decoder = nullptr;
  ValueId levels = none;
  ValueId scale = none;
  ValueId zero_point = none;
  std::int64_t axis = 0;  // Of the output channels.
};

class OnnxWriter : public ModelWriter {
 public:
  explicit OnnxWriter(const PreparedModel& candidate)
      : candidate_(candidate), graph_(candidate.graph()), original_(candidate.model.path) {
    for (std::size_t at = 0; at < candidate.quantizers.size(); ++at) {
      for (const ValueId output : candidate.quantizers[at].outputs) quantizer_of_[output] = at;
    }
  }

  bool can_change(const Quantizer& quantizer) const override {
    const Node& node = graph_.nodes[quantizer.rounding_node];
    const bool is_static = quantizer.kind == QuantizerKind::QuantizeDequantize && quantizer.grid &&
                           node.op.ends_with("::QuantizeLinear");
    return (is_static || node.op == "onnx::DynamicQuantizeLinear") &&
           original_.find(name_of(node)) != nullptr;
  }

  // ONNX Runtime runs these in integers only if their result is quantized at once.
  bool can_scale_before(const Quantizer& quantizer) const override {
    const Node* producer = graph_.producer_of(quantizer.input);
    if (producer == nullptr || quantizer.is_dynamic || !reads_levels(*producer)) return true;
    const Metatype type = producer->info.metatype;
    return !producer->info.mixes_features() && type != Metatype::Pooling &&
           type != Metatype::Arithmetic;
  }

  // Only matrix products have integer kernels that give floats.
  std::vector<NodeId> float_readers(const Quantizer& quantizer) const override {
    const Node* producer = graph_.producer_of(quantizer.input);
    if (quantizer.is_dynamic ||
        (producer != nullptr && reads_levels(*producer) && !producer->info.is_matrix_product())) {
      return {};
    }
    const auto quantizes = [&](NodeId id) { return graph_.nodes[id].role == Role::Quantizer; };
    std::vector<NodeId> found;
    for (const ValueId output : quantizer.outputs) {
      std::ranges::copy_if(readers_[output], std::back_inserter(found), [&](NodeId id) {
        const Node& node = graph_.nodes[id];
        return node.role == Role::Operator && !node.info.mixes_features() &&
               !node.results.empty() && original_.find(name_of(node)) != nullptr &&
               std::ranges::none_of(readers_[node.results[0]], quantizes);
      });
    }
    return found;
  }

  std::optional<WeightFormat> format_of(const Quantizer& weight) const override {
    const Node& layer = graph_.nodes[weight.rounding_node];
    const StoredWeight stored = weight_of(weight.rounding_node);
    if (stored.decoder == nullptr || original_.find(name_of(layer)) == nullptr ||
        layer.operand("output_scale") != none || !is_initializer(stored.levels) ||
        !is_initializer(stored.scale) ||
        readers_[stored.levels].size() > (is_dequantize(*stored.decoder) ? 1 : 2)) {
      return std::nullopt;
    }
    std::optional<WeightFormat> format = layer.op == "com.microsoft::MatMulNBits"
                                             ? block_format(layer, stored)
                                             : plain_format(layer, stored);
    if (!format) return std::nullopt;
    format->scale_type = tensor_of(stored.scale).scalar_type();
    format->can_be_raised = format->highest_level - format->lowest_level < 16;
    format->has_bias =
        (layer.op == "onnx::Conv" || layer.op == "onnx::Gemm") && layer.operand("bias") != none;
    return format;
  }

  at::Tensor scale_of_sums(NodeId layer, const ModelEdits& edits) const override {
    const Node* source = graph_.producer_of(graph_.nodes[layer].operand("input"));
    const StoredWeight stored = weight_of(layer);
    const NewQuantizer* input = input_edit(layer, edits);
    const NewWeight* weight = edits.weights.contains(layer) ? &edits.weights.at(layer) : nullptr;
    if (source == nullptr || !is_dequantize(*source) || !is_initializer(source->operand("scale")) ||
        tensor_of(source->operand("scale")).numel() != 1 || !is_initializer(stored.scale) ||
        integer_in(*stored.decoder, "block_size") > 0 || (input != nullptr && input->is_removed) ||
        (weight != nullptr && weight->is_float())) {
      return {};
    }
    const double input_scale = input != nullptr && input->grid
                                   ? input->grid->scale
                                   : tensor_of(source->operand("scale")).item().toDouble();
    return (weight != nullptr ? weight->scales : tensor_of(stored.scale))
        .flatten()
        .to(at::kFloat)
        .mul(input_scale);
  }

  std::string write(const ModelEdits& edits) const override {
    OnnxDocument document = original_;
    for (const auto& [index, edit] : edits.quantizers) {
      write_quantizer(document, candidate_.quantizers[index], edit);
    }
    for (const auto& [layer, weight] : edits.weights) write_weight(document, layer, weight);
    Interpreter constants(candidate_.model, {}, 0);
    for (const auto& [layer, encoding] : candidate_.encodings) {
      write_bias(document, layer, edits, constants);
    }
    return document.finish();
  }

 private:
  const std::string& name_of(ValueId id) const { return graph_.values[id].name; }
  const std::string& name_of(const Node& node) const { return name_of(node.results.at(0)); }
  int type_of(ValueId id) const { return onnx_element_type(dtype_of(graph_.values[id])); }
  bool is_initializer(ValueId id) const {
    return id != none && original_.element_type(name_of(id)) != 0;
  }
  at::Tensor tensor_of(ValueId id) const { return view_of(candidate_.model.state.at(id)); }

  bool reads_levels(const Node& node) const {
    return std::ranges::any_of(node.operands(), [&](ValueId id) {
      const Node* producer = graph_.producer_of(id);
      return producer != nullptr && is_dequantize(*producer);
    });
  }

  // The only node that reads this one's result, if it is that operator.
  const Node* only_reader(const Node* node, std::string_view op) const {
    if (node == nullptr || readers_[node->results[0]].size() != 1) return nullptr;
    const Node& reader = graph_.nodes[readers_[node->results[0]][0]];
    return reader.op == op ? &reader : nullptr;
  }

  // The multiplication that turns a MatMulInteger's sums into real values.
  const Node* rescaling_of(const Node& layer) const {
    const Node* input = graph_.producer_of(layer.operand("input"));
    return layer.op == "onnx::MatMulInteger" && input != nullptr &&
                   input->op == "onnx::DynamicQuantizeLinear"
               ? only_reader(only_reader(&layer, "onnx::Cast"), "onnx::Mul")
               : nullptr;
  }

  StoredWeight weight_of(NodeId layer) const {
    const WeightOperand operand =
        main_weight(graph_, graph_.nodes[layer]).value_or(WeightOperand());
    const Node* decoder = graph_.producer_of(operand.value);
    if (decoder == nullptr ||
        (!is_dequantize(*decoder) && decoder->op != "twinlens::dequantize_axis" &&
         decoder->op != "twinlens::dequantize_blocks")) {
      return {};
    }
    return {decoder, decoder->operands().at(0), decoder->operand("scale"),
            decoder->operand("zero_point"), static_cast<std::int64_t>(operand.channel_axis)};
  }

  std::optional<WeightFormat> block_format(const Node& layer, const StoredWeight& stored) const {
    const std::int64_t bits = integer_in(layer, "bits", 4);
    WeightFormat format{0, bits == 4 ? 15.0 : 255.0};
    format.group = integer_in(layer, "block_size");
    if ((bits != 4 && bits != 8) || format.group <= 0 ||
        integer_in(layer, "K") % format.group != 0 || layer.operand("group_indices") != none ||
        (stored.zero_point != none && type_of(stored.zero_point) != Types::UINT8)) {
      return std::nullopt;
    }
    if (stored.zero_point == none) format.zero_point = (format.highest_level + 1) / 2;
    format.allows_negative_scales = true;
    format.can_be_float = layer.operand("bias") == none;
    return format;
  }

  std::optional<WeightFormat> plain_format(const Node& layer, const StoredWeight& stored) const {
    static const std::map<int, WeightFormat> by_type{{Types::INT8, {-128, 127}},
                                                     {Types::UINT8, {0, 255}},
                                                     {Types::INT4, {-8, 7}},
                                                     {Types::UINT4, {0, 15}}};
    const int type = original_.element_type(name_of(stored.levels));
    const bool is_qdq = is_dequantize(*stored.decoder);
    const Shape& shape = shape_of(graph_.values[stored.decoder->results[0]]);
    if (!by_type.contains(type) || (!is_qdq && !is_initializer(stored.zero_point)) ||
        layer.op.ends_with("Quantized")) {
      return std::nullopt;
    }
    WeightFormat format = by_type.at(type);
    format.group = integer_in(*stored.decoder, "block_size");
    if (format.group > 0 &&
        (shape.size() != 2 || shape[stored.axis == 0 ? 1 : 0].size % format.group != 0)) {
      return std::nullopt;
    }
    format.is_per_tensor = tensor_of(stored.scale).numel() == 1;
    const bool has_zero_points = is_initializer(stored.zero_point);
    if (packed_bits(type) == 0) {
      format.follow(tensor_of(stored.levels),
                    has_zero_points ? tensor_of(stored.zero_point) : at::Tensor());
    } else if (type == Types::INT4 &&
               (!has_zero_points || !tensor_of(stored.zero_point).any().is_nonzero())) {
      format.zero_point = 0;
    }
    format.can_be_per_channel = format.is_per_tensor && shape.size() > 1 &&
                                (is_qdq ? original_.opset() >= first_opset_with_axes
                                        : layer.info.metatype == Metatype::Linear);
    format.can_be_float = is_qdq || rescaling_of(layer) != nullptr;
    return format;
  }

  void write_quantizer(OnnxDocument& document, const Quantizer& quantizer,
                       const NewQuantizer& edit) const {
    const std::string& first = name_of(graph_.nodes[quantizer.rounding_node]);
    const int type = type_of(quantizer.input) != 0 ? type_of(quantizer.input) : Types::FLOAT;
    const auto scalar = [&](const char* role, double value, int element_type) {
      return document.add_initializer(first + role, at::scalar_tensor(value, at::kDouble),
                                      element_type);
    };
    std::string input = document.node(first).input(0);
    for (const NodeId id :
         edit.spares_float_readers ? float_readers(quantizer) : std::vector<NodeId>()) {
      for (const ValueId output : quantizer.outputs) {
        std::ranges::replace(*document.node(name_of(graph_.nodes[id])).mutable_input(),
                             name_of(output), input);
      }
    }
    if (edit.factors.defined()) {
      input = document.add_node(
          first, "Mul",
          {input, document.add_initializer(first + "_smoothing", edit.factors, type)});
      document.node(first).set_input(0, input);
    }
    if (quantizer.is_dynamic) return;
    if (edit.is_removed) {
      if (edit.bounds && edit.bounds->low == 0 && std::isinf(edit.bounds->high)) {
        input = document.add_node(first, "Relu", {input});
      } else if (edit.bounds) {
        input = document.add_node(first, "Clip",
                                  {input, scalar("_min", edit.bounds->low, type),
                                   scalar("_max", edit.bounds->high, type)});
      }
      for (const ValueId output : quantizer.outputs) document.bypass(name_of(output), input);
    } else if (edit.grid) {
      const int narrow = edit.grid->lowest_level < 0 ? Types::INT8 : Types::UINT8;
      const std::string scale = scalar("_scale", edit.grid->scale, type);
      const std::string zero_point =
          scalar("_zero_point", edit.grid->zero_point, is_wide(*edit.grid) ? Types::INT16 : narrow);
      for (const NodeId id : quantizer.nodes) {
        write_grid(document, name_of(graph_.nodes[id]), scale, zero_point, is_wide(*edit.grid));
      }
      document.forget_type(first);
    }
  }

  static void write_grid(OnnxDocument& document, const std::string& name, const std::string& scale,
                         const std::string& zero_point, bool has_16_bits) {
    onnx::NodeProto& node = document.node(name);
    node.mutable_input()->DeleteSubrange(1, node.input_size() - 1);
    node.add_input(scale);
    node.add_input(zero_point);
    node.clear_attribute();
    if (has_16_bits && document.opset() < first_opset_with_16_bits) document.make_contributed(name);
  }

  void write_weight(OnnxDocument& document, NodeId id, const NewWeight& weight) const {
    const Node& layer = graph_.nodes[id];
    const StoredWeight stored = weight_of(id);
    if (weight.is_float()) {
      write_float_weight(document, layer, stored, weight.floats);
    } else if (layer.op == "com.microsoft::MatMulNBits") {
      write_blocks(document, layer, stored, weight);
    } else {
      write_levels(document, layer, stored, weight);
    }
  }

  void write_float_weight(OnnxDocument& document, const Node& layer, const StoredWeight& stored,
                          const at::Tensor& values) const {
    const std::string weight = document.add_initializer(
        name_of(stored.levels) + "_float", values.movedim(0, stored.axis), type_of(stored.scale));
    const std::string input = document.node(name_of(layer)).input(0);
    if (is_dequantize(*stored.decoder)) {
      document.bypass(name_of(*stored.decoder), weight);
    } else if (const Node* rescaling = rescaling_of(layer)) {
      document.retarget(name_of(*rescaling), "MatMul", {document.node(input).input(0), weight});
    } else {
      document.retarget(name_of(layer), "MatMul", {input, weight});
    }
  }

  void write_blocks(OnnxDocument& document, const Node& layer, const StoredWeight& stored,
                    const NewWeight& weight) const {
    const bool has_4_bits = weight.format.highest_level < 16;
    const auto bytes = [&](ValueId id, const at::Tensor& values) {
      return document.add_initializer(name_of(id), has_4_bits ? packed_in_pairs(values) : values,
                                      Types::UINT8);
    };
    onnx::NodeProto& node = document.node(name_of(layer));
    set_attribute(node, "bits", has_4_bits ? 4 : 8);
    node.set_input(1, bytes(stored.levels, weight.steps.unflatten(1, {-1, weight.format.group})));
    node.set_input(
        2, document.add_initializer(name_of(stored.scale), weight.scales, type_of(stored.scale)));
    if (stored.zero_point != none) node.set_input(3, bytes(stored.zero_point, weight.zero_points));
  }

  void write_levels(OnnxDocument& document, const Node& layer, const StoredWeight& stored,
                    const NewWeight& weight) const {
    const WeightFormat& format = weight.format;
    const int wide = format.lowest_level < 0 ? Types::INT8 : Types::UINT8;
    const int type = format.can_be_raised ? original_.element_type(name_of(stored.levels)) : wide;
    const auto shaped = [&](const at::Tensor& parameters) {
      if (format.group > 0) return parameters.movedim(0, stored.axis);
      return format.is_per_tensor ? parameters.squeeze() : parameters.flatten();
    };
    const std::string levels = document.add_initializer(
        name_of(stored.levels), weight.levels().movedim(0, stored.axis), type);
    const std::string scale = document.add_initializer(name_of(stored.scale), shaped(weight.scales),
                                                       type_of(stored.scale));
    const std::string zero_point = document.add_initializer(name_of(stored.levels) + "_zero_point",
                                                            shaped(weight.zero_points), type);
    if (!is_dequantize(*stored.decoder)) {
      auto& inputs = *document.node(name_of(layer)).mutable_input();
      std::ranges::replace(inputs, name_of(stored.levels), levels);
      std::ranges::replace(inputs, name_of(stored.zero_point), zero_point);
      document.replace_everywhere(name_of(stored.scale), scale);
      return;
    }
    onnx::NodeProto& node = document.node(name_of(*stored.decoder));
    node.clear_input();
    for (const std::string& input : {levels, scale, zero_point}) node.add_input(input);
    if (!format.is_per_tensor) {
      set_attribute(node, "axis", format.group > 0 ? 1 - stored.axis : stored.axis);
    }
  }

  // The edit of the quantizer that the layer reads; null if there is none.
  const NewQuantizer* input_edit(NodeId layer, const ModelEdits& edits) const {
    const auto quantizer = quantizer_of_.find(graph_.nodes[layer].operand("input"));
    if (quantizer == quantizer_of_.end()) return nullptr;
    const auto found = edits.quantizers.find(quantizer->second);
    return found == edits.quantizers.end() ? nullptr : &found->second;
  }

  void write_bias(OnnxDocument& document, NodeId id, const ModelEdits& edits,
                  Interpreter& constants) const {
    const Node& layer = graph_.nodes[id];
    const ValueId old = layer.operand("bias");
    const NewQuantizer* input = input_edit(id, edits);
    const bool is_new = edits.biases.contains(id);
    if (!is_new && (old == none || !graph_.values[old].is_constant ||
                    (!edits.weights.contains(id) && input == nullptr))) {
      return;
    }
    const at::Tensor bias = is_new ? edits.biases.at(id) : constants.tensor(old);
    const at::Tensor scale = scale_of_sums(id, edits);
    const bool has_scale = scale.defined() && bias.defined() && bias.numel() > 0 &&
                           (scale.numel() == 1 || scale.numel() == bias.numel());
    if (has_scale && bias.div(scale).abs().max().item().toDouble() >= largest_bias_level) {
      fail("The bias of {} would overflow 32 bits at the new scale.", layer.name);
    }
    const Node* decoder = graph_.producer_of(old);
    const bool has_levels = decoder != nullptr && is_dequantize(*decoder) &&
                            type_of(decoder->operands()[0]) == Types::INT32;
    if (!is_new && !has_levels) return;
    // A bias in float takes half the bytes, and ONNX Runtime rounds it for a 16-bit kernel itself.
    const bool has_wide_input = input != nullptr && input->grid && is_wide(*input->grid);
    if (!has_levels || !has_scale || has_wide_input || readers_[old].size() > 1) {
      std::ranges::replace(*document.node(name_of(layer)).mutable_input(), name_of(old),
                           document.add_initializer(name_of(old), bias, type_of(old)));
      return;
    }
    onnx::NodeProto& node = document.node(name_of(old));
    const at::Tensor scales = scale.numel() == 1 ? scale.squeeze() : scale;
    node.clear_input();
    node.add_input(document.add_initializer(name_of(old) + "_levels",
                                            bias.to(at::kDouble).div(scale).round(), Types::INT32));
    node.add_input(document.add_initializer(name_of(old) + "_scale", scales, type_of(old)));
    if (scale.numel() > 1) set_attribute(node, "axis", bias.dim() - 1);
  }

  const PreparedModel& candidate_;
  const Graph& graph_;
  Readers readers_ = find_readers(graph_);
  OnnxDocument original_;
  std::map<ValueId, std::size_t> quantizer_of_;  // The quantizer that gives each value.
};

}  // namespace

std::unique_ptr<ModelWriter> onnx_writer(const PreparedModel& candidate) {
  return std::make_unique<OnnxWriter>(candidate);
}

}  // namespace twinlens
