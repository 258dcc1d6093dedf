// Writes the changes into a .pt2 file from PT2E or from quantize_().
#include <algorithm>

#include "core/ops/arguments.h"
#include "core/rewrite/model_writer.h"
#include "core/rewrite/pt2_document.h"
#include "core/runtime/tensors.h"

namespace twinlens {
namespace {

constexpr std::string_view pt2e_per_tensor = "quantized_decomposed::dequantize_per_tensor";
constexpr std::string_view pt2e_per_channel = "quantized_decomposed::dequantize_per_channel";
constexpr std::string_view torchao_affine = "torchao::dequantize_affine";

nlohmann::json integer_argument(double number) {
  return {{"as_int", static_cast<std::int64_t>(number)}};
}

class Pt2Writer : public ModelWriter {
 public:
  explicit Pt2Writer(const PreparedModel& candidate)
      : candidate_(candidate), graph_(candidate.graph()), original_(candidate.model.path) {}

  bool can_change(const Quantizer& quantizer) const override {
    const Node& node = graph_.nodes[quantizer.rounding_node];
    return quantizer.kind == QuantizerKind::QuantizeDequantize &&
           node.op == "quantized_decomposed::quantize_per_tensor" &&
           node.overload.empty() != quantizer.is_dynamic && original_.has_node(name_of(node));
  }

  bool can_scale_before(const Quantizer& /*quantizer*/) const override { return true; }

  // PT2E puts a quantizer only where the back end has asked for one.
  std::vector<NodeId> float_readers(const Quantizer& /*quantizer*/) const override { return {}; }

  at::Tensor scale_of_sums(NodeId /*layer*/, const ModelEdits& /*edits*/) const override {
    return {};
  }

  std::optional<WeightFormat> format_of(const Quantizer& weight) const override {
    const NodeId id = weight.rounding_node;
    const Node& layer = graph_.nodes[id];
    const Encoding& encoding = candidate_.encodings.at(id);
    if (!is_own(encoding.levels) || !original_.has_node(name_of(layer))) return std::nullopt;
    const at::Tensor levels = stored(encoding.levels);
    if (levels.scalar_type() != at::kChar && levels.scalar_type() != at::kByte) return std::nullopt;
    const bool is_signed = levels.scalar_type() == at::kChar;
    const auto [lowest, highest] =
        weight.limits.value_or(is_signed ? std::pair(-128.0, 127.0) : std::pair(0.0, 255.0));
    WeightFormat format{lowest, highest};
    const Node& decoder = decoder_of(id);
    at::Tensor zero_points;
    if (decoder.op == pt2e_per_tensor && weight.grid) {
      format.is_per_tensor = true;
      format.can_be_per_channel = levels.dim() > 1;
      zero_points = levels.new_full({}, weight.grid->zero_point);
    } else if (decoder.op != pt2e_per_channel && !read_torchao_format(id, format)) {
      return std::nullopt;
    }
    if (is_own(zero_point_of(id))) zero_points = stored(zero_point_of(id));
    format.follow(levels, zero_points);
    format.can_be_float =
        !encoding.takes_raw_levels && layer.operand("weight") == weight.outputs[0];
    format.has_bias = layer.operand("bias") != none;
    return format;
  }

  std::string write(const ModelEdits& edits) const override {
    Pt2Document document = original_;
    for (const auto& [index, edit] : edits.quantizers) {
      write_quantizer(document, candidate_.quantizers[index], edit);
    }
    for (const auto& [layer, weight] : edits.weights) write_weight(document, layer, weight);
    for (const auto& [layer, bias] : edits.biases) {
      replace_argument(document, graph_.nodes[layer], "bias", bias);
    }
    return document.finish();
  }

 private:
  const std::string& name_of(const Node& node) const {
    return graph_.values[node.results.at(0)].name;
  }
  at::Tensor stored(ValueId id) const { return view_of(candidate_.model.state.at(id)); }

  // Whether the value is stored where it can be overwritten, and no other node computes with it.
  bool is_own(ValueId id) const {
    if (id == none || !graph_.values[id].is_stored()) return false;
    const auto computes = [&](NodeId reader) { return !graph_.nodes[reader].results.empty(); };
    return std::ranges::count_if(readers_[id], computes) <= 1 &&
           original_.has_stored(graph_.values[id].stored_name);
  }

  WeightOperand operand_of(NodeId layer) const {
    return main_weight(graph_, graph_.nodes[layer]).value_or(WeightOperand());
  }

  // The node that gives the layer its weight, or the layer itself if it takes a stored tensor.
  const Node& decoder_of(NodeId layer) const {
    const NodeId producer = graph_.values[operand_of(layer).value].producer;
    return graph_.nodes[producer == none ? layer : producer];
  }

  // A kernel that takes raw levels does without the zero point.
  ValueId zero_point_of(NodeId layer) const {
    const Node& decoder = decoder_of(layer);
    return decoder.operand(decoder.op == pt2e_per_channel ? "zero_points" : "zero_point");
  }

  // torchao's tensors keep their shapes, and hold a row of levels for each output channel.
  bool read_torchao_format(NodeId layer, WeightFormat& format) const {
    const Encoding& encoding = candidate_.encodings.at(layer);
    const bool is_affine = decoder_of(layer).op == torchao_affine;
    if ((!is_affine && !encoding.takes_raw_levels) || !is_own(encoding.scale)) return false;
    const at::Tensor levels = stored(encoding.levels);
    const at::Tensor scales = stored(encoding.scale);
    if (levels.dim() != 2 || scales.numel() == 0 || levels.numel() % scales.numel() != 0) {
      return false;
    }
    format.is_per_tensor = scales.numel() == 1;
    format.group = scales.numel() > levels.size(0) ? levels.numel() / scales.numel() : 0;
    format.scale_type = scales.scalar_type();
    format.can_be_raised = is_affine && format.highest_level - format.lowest_level < 127;
    return format.is_per_tensor || scales.numel() % levels.size(0) == 0;
  }

  void overwrite(Pt2Document& document, ValueId id, const at::Tensor& values) const {
    document.overwrite(graph_.values[id].stored_name,
                       values.to(scalar_type(dtype_of(graph_.values[id]))));
  }

  void replace_argument(Pt2Document& document, const Node& node, const char* name,
                        const at::Tensor& values) const {
    const ValueId id = node.operand(name);
    if (is_own(id)) {
      overwrite(document, id, values);
      return;
    }
    const std::string buffer =
        document.add_buffer(values.to(scalar_type(dtype_of(graph_.values[id]))), name_of(node));
    document.set_argument(name_of(node), name, Pt2Document::tensor_argument(buffer));
    const NodeId decoder = graph_.values[id].producer;
    if (decoder != none && readers_[id].size() == 1) {
      document.remove(name_of(graph_.nodes[decoder]));
    }
  }

  void write_weight(Pt2Document& document, NodeId layer, const NewWeight& weight) const {
    const auto axis = static_cast<std::int64_t>(operand_of(layer).channel_axis);
    if (weight.is_float()) {
      replace_argument(document, graph_.nodes[layer], "weight", weight.floats.movedim(0, axis));
      return;
    }
    const Encoding& encoding = candidate_.encodings.at(layer);
    const Node& decoder = decoder_of(layer);
    if (decoder.op == pt2e_per_tensor || decoder.op == pt2e_per_channel) {
      overwrite(document, encoding.levels, weight.levels().movedim(0, axis));
      write_pt2e_scales(document, decoder, weight, axis);
      return;
    }
    overwrite(document, encoding.levels, weight.levels());
    overwrite(document, encoding.scale, weight.scales);
    if (is_own(zero_point_of(layer))) overwrite(document, zero_point_of(layer), weight.zero_points);
    if (encoding.unpacked_bits > 0 && decoder.op == torchao_affine &&
        !weight.format.can_be_raised) {
      document.set_argument(name_of(decoder), "quant_min",
                            integer_argument(weight.format.lowest_level));
      document.set_argument(name_of(decoder), "quant_max",
                            integer_argument(weight.format.highest_level));
      document.widen_subclass(graph_.values[encoding.levels].stored_name);
    }
  }

  void write_pt2e_scales(Pt2Document& document, const Node& decoder, const NewWeight& weight,
                         std::int64_t axis) const {
    const std::string& name = name_of(decoder);
    if (weight.format.is_per_tensor) {
      document.set_argument(name, "scale", {{"as_float", weight.scales.item().toDouble()}});
      document.set_argument(name, "zero_point",
                            integer_argument(weight.zero_points.item().toDouble()));
      return;
    }
    const at::Tensor scales = weight.scales.flatten();
    const at::Tensor zero_points = weight.zero_points.flatten().to(at::kLong);
    const bool fits = decoder.op == pt2e_per_channel && is_own(decoder.operand("scales")) &&
                      is_own(decoder.operand("zero_points")) &&
                      stored(decoder.operand("scales")).numel() == scales.numel();
    if (fits) {
      overwrite(document, decoder.operand("scales"), scales);
      overwrite(document, decoder.operand("zero_points"), zero_points);
    } else {
      // Both operators take the levels, then the scale and the zero point, and then the limits.
      const nlohmann::json inputs = document.node(name)["inputs"];
      document.retarget(
          name, "torch.ops.quantized_decomposed.dequantize_per_channel.default",
          {{"input", inputs[0]["arg"]},
           {"scales", Pt2Document::tensor_argument(document.add_buffer(scales, name))},
           {"zero_points", Pt2Document::tensor_argument(document.add_buffer(zero_points, name))},
           {"axis", nullptr}});
      for (std::size_t at = 3; at < inputs.size(); ++at) {
        if (inputs[at]["name"] != "axis") document.node(name)["inputs"].push_back(inputs[at]);
      }
    }
    document.set_argument(name, "axis", integer_argument(static_cast<double>(axis)));
  }

  void write_quantizer(Pt2Document& document, const Quantizer& quantizer,
                       const NewQuantizer& edit) const {
    const Value& original = graph_.values[quantizer.input];
    std::string input = original.name;
    if (edit.factors.defined()) {
      input = document.add_product(name_of(graph_.nodes[quantizer.nodes[0]]), input,
                                   edit.factors.to(scalar_type(dtype_of(original))));
    }
    for (const NodeId id : quantizer.nodes) {
      const Node& node = graph_.nodes[id];
      if (edit.is_removed) {
        bypass(document, node, input, original.is_written);
        continue;
      }
      if (node.info.trait != Trait::Dequantizes) {
        document.set_argument(name_of(node), "input", Pt2Document::tensor_argument(input));
      }
      if (edit.grid) write_grid(document, node, *edit.grid);
    }
  }

  void write_grid(Pt2Document& document, const Node& node, const Grid& grid) const {
    const std::string& name = name_of(node);
    document.set_argument(name, "scale", {{"as_float", grid.scale}});
    document.set_argument(name, "zero_point", integer_argument(grid.zero_point));
    document.set_argument(name, "quant_min", integer_argument(grid.lowest_level));
    document.set_argument(name, "quant_max", integer_argument(grid.highest_level));
    if (!is_wide(grid)) return;
    document.set_argument(name, "dtype", Pt2Document::type_argument(at::kShort));
    if (node.info.trait == Trait::Quantizes) document.set_type(name, at::kShort);
  }

  // A dequantized tensor is a new one, which matters to the outputs and to in-place operators.
  void bypass(Pt2Document& document, const Node& node, const std::string& input,
              bool is_written) const {
    const ValueId result = node.results[0];
    if (node.info.trait == Trait::Dequantizes && (is_written || graph_.values[result].is_written ||
                                                  std::ranges::count(graph_.outputs, result) > 0)) {
      document.retarget(name_of(node), "torch.ops.aten.clone.default",
                        {{"self", Pt2Document::tensor_argument(input)}});
      return;
    }
    document.remove(name_of(node));
    document.redirect(name_of(node), input);
  }

  const PreparedModel& candidate_;
  const Graph& graph_;
  Readers readers_ = find_readers(graph_);
  Pt2Document original_;
};

}  // namespace

std::unique_ptr<ModelWriter> pt2_writer(const PreparedModel& candidate) {
  return std::make_unique<Pt2Writer>(candidate);
}

}  // namespace twinlens
