#include "core/engine/model_info.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/analysis/lockstep.h"
#include "core/ops/arguments.h"
#include "core/ops/registry.h"

namespace twinlens {
namespace {

TensorInfo tensor_info(const Value& value) {
  TensorInfo info{value.is_stored() ? value.stored_name : value.name};
  if (value.type) {
    info.dtype = dtype_name(value.type->dtype);
    info.shape = shape_text(value.type->shape);
  }
  return info;
}

std::uint64_t bytes_of(const StoredTensor& tensor) {
  std::uint64_t bytes = element_size(tensor.dtype);
  for (const std::int64_t size : tensor.sizes) bytes *= static_cast<std::uint64_t>(size);
  return std::min<std::uint64_t>(bytes, tensor.storage.view.size());
}

class Describer {
 public:
  explicit Describer(const PreparedModel& prepared)
      : model_(prepared.model),
        graph_(prepared.graph()),
        stored_behind_(graph_.values.size(), none) {
    result_.index_of.resize(graph_.nodes.size(), none);
    for (const auto& [id, tensor] : model_.state) stored_behind_[id] = id;
  }

  Described describe() {
    ModelInfo& info = result_.info;
    info = {.path = model_.path, .format = model_.format, .module_classes = graph_.module_classes};
    std::set<std::pair<const char*, std::int64_t>> used;  // Tied weights count once.
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      const Node& node = graph_.nodes[id];
      if (node.role == Role::Dead) continue;
      for (const ValueId operand : node.operands()) {
        if (!graph_.values[operand].is_stored()) continue;
        const StoredTensor& tensor = model_.state.at(operand);
        if (used.emplace(tensor.storage.view.data(), tensor.offset).second) {
          info.weight_bytes += bytes_of(tensor);
        }
      }
      if (node.role == Role::WeightDecoding) {
        trace_decoding(node);
        continue;
      }
      result_.index_of[id] = info.nodes.size();
      info.nodes.push_back(node_info(node));
    }
    for (const ValueId output : graph_.outputs) info.outputs.push_back(port_of(output));
    return std::move(result_);
  }

 private:
  // A decoded weight is shown as the largest stored tensor behind it: its levels, not its scales.
  void trace_decoding(const Node& node) {
    ValueId largest = none;
    for (const ValueId operand : node.operands()) {
      const ValueId stored = stored_behind_[operand];
      if (stored != none && (largest == none || elements(stored) > elements(largest))) {
        largest = stored;
      }
    }
    for (const ValueId result : node.results) stored_behind_[result] = largest;
  }

  std::uint64_t elements(ValueId stored) const {
    const StoredTensor& tensor = model_.state.at(stored);
    return bytes_of(tensor) / element_size(tensor.dtype);
  }

  PortInfo port_of(ValueId value) const {
    const NodeId producer = graph_.values[value].producer;
    if (producer == none) return {};
    const std::vector<ValueId>& results = graph_.nodes[producer].results;
    return {result_.index_of[producer],
            static_cast<std::size_t>(std::ranges::find(results, value) - results.begin())};
  }

  NodeInfo node_info(const Node& node) const {
    const OperatorInfo about = describe_operator(node.op);
    NodeInfo info{.name = node.name,
                  .op = node.overload.empty() ? node.op : node.op + '.' + node.overload,
                  .canonical = about.canonical,
                  .metatype = std::string(metatype_name(about.metatype)),
                  .module = node.module,
                  .source = node.source,
                  .source_code = node.source_code};
    if (node.role == Role::Quantizer) info.kind = NodeKind::Quantizer;
    if (node.role == Role::ShapeArithmetic || node.role == Role::Assertion) {
      info.kind = NodeKind::Auxiliary;
    }
    for (Setting& setting : normalised_settings(graph_, node)) {
      info.settings.emplace_back(std::move(setting.name), std::move(setting.value));
    }
    const ValueId main = main_weight(graph_, node).value_or(WeightOperand()).value;
    for (const ValueId operand : node.operands()) {
      if (const ValueId stored = stored_behind_[operand]; stored != none) {
        info.weights.insert(operand == main ? info.weights.begin() : info.weights.end(),
                            tensor_info(graph_.values[stored]));
      } else if (const PortInfo port = port_of(operand); port.node != none) {
        info.inputs.push_back(port);
      }
    }
    for (const NodeId writer : node.earlier_writers) {
      if (result_.index_of[writer] != none) info.inputs.push_back({result_.index_of[writer]});
    }
    for (const ValueId result : node.results) {
      info.results.push_back(tensor_info(graph_.values[result]));
    }
    return info;
  }

  const Model& model_;
  const Graph& graph_;
  std::vector<ValueId> stored_behind_;
  Described result_;
};

QuantizerInfo quantizer_info(const Quantizer& quantizer, const Described& described) {
  QuantizerInfo info{.is_dynamic = quantizer.is_dynamic};
  for (const NodeId id : quantizer.nodes) info.nodes.push_back(described.index_of[id]);
  if (quantizer.dtype != DType::Unknown) info.dtype = dtype_name(quantizer.dtype);
  if (const auto& grid = quantizer.grid) {
    const double low = (grid->lowest_level - grid->zero_point) * grid->scale;
    const double high = (grid->highest_level - grid->zero_point) * grid->scale;
    if (std::isfinite(high - low)) info.range = {grid->scale, grid->zero_point, low, high};
  }
  return info;
}

}  // namespace

Described describe_model(const PreparedModel& model, std::vector<std::string>& warnings) {
  Described described = Describer(model).describe();
  const Graph& graph = model.graph();
  for (const Quantizer& quantizer : model.quantizers) {
    described.info.quantizers.push_back(quantizer_info(quantizer, described));
  }

  std::set<std::string> named;
  for (const NodeId id : unrunnable_nodes(model)) {
    const Node& node = graph.nodes[id];
    if (described.index_of[id] != none) described.info.unrunnable.push_back(described.index_of[id]);
    if (!named.insert(node.op).second) continue;
    warnings.push_back(fmt::format(
        "{}: Twinlens cannot run {} (node \"{}\"), so what depends on it has no figures. Export "
        "the model without that operator to measure all of it.",
        model.model.path, node.op, node.name));
  }
  const auto training = std::ranges::find_if(
      graph.nodes, [](const Node& node) { return node.role != Role::Dead && is_training(node); });
  if (training != graph.nodes.end()) {
    warnings.push_back(fmt::format(
        "{}: was exported in training mode (node \"{}\"), so its figures include dropout's noise "
        "or use each batch's own statistics. Call model.eval() before exporting.",
        model.model.path, training->name));
  }
  return described;
}

}  // namespace twinlens
