#include "core/engine/model_info.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include <array>
#include <bit>
#include "core/ops/arguments.h"
#include "core/runtime/schema.h"

namespace twinlens {
namespace {

TensorInfo tensor_info(const Value& value) { return {state_name(value), value.type}; }

class ModelDescriber {
 public:
  explicit ModelDescriber(const PreparedModel& prepared)
      : model_(prepared.model),
        graph_(prepared.graph()),
        stored_behind_(graph_.values.size(), none) {
    result_.index_of.resize(graph_.nodes.size(), none);
    for (const auto& [id, tensor] : model_.state) stored_behind_[id] = id;
    for (const auto& [layer, encoding] : prepared.encodings) {
      if (encoding.unpacked_bits > 0) packed_[encoding.levels] = packed_bytes(model_, encoding);
    }
  }

  DescribedModel describe() {
    ModelInfo& info = result_.info;
    info = {.path = model_.path, .format = model_.format, .module_classes = graph_.module_classes};
    info.nodes.reserve(graph_.nodes.size());
    std::set<std::pair<const char*, std::int64_t>> used;  // Tied weights count once.
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      const Node& node = graph_.nodes[id];
      if (node.role == Role::Dead) continue;
      for (const ValueId operand : node.operands()) {
        if (!graph_.values[operand].is_stored()) continue;
        const StoredTensor& tensor = model_.state.at(operand);
        if (used.emplace(tensor.storage.view.data(), tensor.offset).second) {
          info.weight_bytes += packed_.contains(operand) ? packed_[operand] : stored_bytes(tensor);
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
    return tensor.dtype == DType::Unknown ? 0 : stored_bytes(tensor) / element_size(tensor.dtype);
  }

  PortInfo port_of(ValueId value) const {
    const NodeId producer = graph_.values[value].producer;
    if (producer == none) return {};
    const std::vector<ValueId>& results = graph_.nodes[producer].results;
    return {result_.index_of[producer],
            static_cast<std::size_t>(std::ranges::find(results, value) - results.begin())};
  }

  NodeInfo node_info(const Node& node) const {
    const OperatorInfo& about = node.info;
    NodeInfo info{.name = node.name,
                  .op = node.overload.empty() ? node.op : node.op + '.' + node.overload,
                  .canonical = about.canonical,
                  .metatype = about.metatype,
                  .module = node.module,
                  .scope = node.scope,
                  .source = node.source.text(),
                  .source_code = node.source_code,
                  .settings = normalised_settings(graph_, node)};
    if (node.role == Role::Quantizer) info.kind = NodeKind::Quantizer;
    if (node.role == Role::ShapeArithmetic || node.role == Role::Assertion) {
      info.kind = NodeKind::Auxiliary;
    }

    const ValueId main = main_weight(graph_, node).value_or(WeightOperand()).value;
    for (const NamedArgument& named : node.arguments) {
      if (const auto number = model_.wrapped_number(named.argument.value())) {
        info.settings.emplace_back(
            named.name, std::visit([](auto held) { return SettingValue{held}; }, *number));
      }
    }
    for (const ValueId operand : real_operands(node)) {
      if (const ValueId stored = stored_behind_[operand]; stored != none) {
        if (!graph_.values[stored].type || model_.wrapped_number(stored)) continue;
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
  std::unordered_map<ValueId, std::uint64_t> packed_;  // The sizes of narrow levels, once packed.
  DescribedModel result_;
};

std::string name_of(const Quantizer& quantizer, const Graph& graph) {
  const std::string& name = graph.nodes[quantizer.rounding_node].name;
  if (quantizer.kind == QuantizerKind::Weight) return name + ".weight";
  return quantizer.kind == QuantizerKind::Bias ? name + ".bias" : name;
}

QuantizerInfo quantizer_info(const Quantizer& quantizer, const Graph& graph,
                             const DescribedModel& described) {
  QuantizerInfo info{.name = name_of(quantizer, graph),
                     .kind = quantizer.kind,
                     .dtype = quantizer.dtype,
                     .is_dynamic = quantizer.is_dynamic,
                     .granularity = quantizer.granularity,
                     .grid = quantizer.grid,
                     .mismatch = quantizer.mismatch};
  for (const NodeId id : quantizer.nodes) info.nodes.push_back(described.index_of[id]);

  if (quantizer.levels >= 1 && quantizer.levels < 1e18) {
    info.levels = static_cast<std::uint64_t>(quantizer.levels);
  }

  return info;
}

// What the user can do about a node that has no kernel.
std::string remedy_for_unrunnable(const PreparedModel& model, NodeId id) {
  const Node& node = model.graph().nodes[id];
  if (const auto refusal = model.refusals.find(id); refusal != model.refusals.end()) {
    return refusal->second + ". Export the model without it, or with an older opset.";
  }
  if (node.op == "python::tensor_subclass") {
    return "That weight is a tensor subclass, whose operators need Python. Turn it into plain "
           "tensors: call run_decompositions() on the exported program, and save the result.";
  }
  if (node.op.starts_with("python::")) return "It needs Python, so export the model without it.";
  if (needs_gpu(node)) {
    return "It has no kernel for the CPU, where Twinlens runs models. Move the model to the CPU "
           "before you quantize and export it.";
  }
  return "If it is an operator of your own, give its library with --load-library; otherwise "
         "export the model without it.";
}

}  // namespace

std::uint64_t stored_bytes(const StoredTensor& tensor) {
  if (tensor.dtype == DType::Unknown) return 0;
  std::uint64_t bytes = element_size(tensor.dtype);
  for (const std::int64_t size : tensor.sizes) bytes *= static_cast<std::uint64_t>(size);
  return std::min<std::uint64_t>(bytes, tensor.storage.view.size());
}

std::uint64_t packed_bytes(const Model& model, const Encoding& encoding) {
  const std::uint64_t bytes = stored_bytes(model.state.at(encoding.levels));
  const auto bits = static_cast<std::uint64_t>(encoding.unpacked_bits);
  return bits == 0 ? bytes : ((bytes * bits) + 7) / 8;
}

DescribedModel describe_model(const PreparedModel& model, std::vector<std::string>& warnings) {
  DescribedModel described = ModelDescriber(model).describe();
  const Graph& graph = model.graph();
  for (const Quantizer& quantizer : model.quantizers) {
    std::vector<QuantizerInfo>& infos = described.info.quantizers;
    infos.push_back(quantizer_info(quantizer, graph, described));
    if (quantizer.group + 1 < infos.size()) {
      infos.back().group = infos[quantizer.group].group = quantizer.group;
    }
  }
  for (const std::string& warning : model.model.warnings) {
    warnings.push_back(model.model.path + ": " + warning);
  }
  const auto observer = std::ranges::find_if(graph.nodes, has_observer);
  const auto observer_class = std::ranges::find_if(
      graph.module_classes, [](const auto& entry) { return entry.second.ends_with("Observer"); });
  if (observer != graph.nodes.end() || observer_class != graph.module_classes.end()) {
    warnings.push_back(fmt::format(
        "{}: still holds observers (\"{}\"), so it was prepared for quantization but not "
        "converted, and its figures are not the final model's. Call convert_pt2e or convert before "
        "saving.",
        model.model.path, observer != graph.nodes.end() ? observer->name : observer_class->first));
  }

  std::set<std::string> named;
  for (const NodeId id : model.unrunnable) {
    const Node& node = graph.nodes[id];
    if (described.index_of[id] != none) described.info.unrunnable.push_back(described.index_of[id]);
    if (!named.insert(node.op).second) continue;
    warnings.push_back(
        fmt::format("{}: Twinlens cannot run {} (node \"{}\"), so what depends on it has no "
                    "figures. {}",
                    model.model.path, node.op, node.name, remedy_for_unrunnable(model, id)));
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
