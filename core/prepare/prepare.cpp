#include "core/prepare/prepare.h"

#include <algorithm>
#include <map>

#include "core/ops/arguments.h"
#include "core/ops/roles.h"
#include "core/prepare/encodings.h"
#include "core/prepare/fingerprints.h"
#include "core/prepare/grid_mismatch.h"
#include "core/prepare/observers.h"
#include "core/runtime/interpreter.h"
#include "core/runtime/onnx_kernels.h"
#include "core/runtime/schema.h"
#include "core/runtime/tensors.h"

namespace twinlens {
namespace {

using Schema = std::optional<std::vector<NamedArgument>>;
using Schemas = std::map<std::pair<std::string, std::string>, Schema>;

// Whether a normalisation updates its running statistics. Instance norm has its own flag.
bool updates_statistics(const Node& node) {
  return is_training(node) || is_set(node, "use_input_stats");
}

void apply_schema(Node& node, std::vector<NamedArgument> arguments) {
  for (NamedArgument& given : node.arguments) {
    const auto slot = std::ranges::find(arguments, given.name, &NamedArgument::name);
    if (slot == arguments.end() || given.is_descriptive) {
      arguments.push_back(std::move(given));  // The interpreter refuses an unknown argument.
    } else {
      slot->argument = std::move(given.argument);
      slot->is_default = false;
    }
  }
  node.arguments = std::move(arguments);
  // These operators write to their running statistics without saying so in their schemas.
  if (!updates_statistics(node)) return;
  for (NamedArgument& named : node.arguments) {
    named.is_written |= named.name.starts_with("running_");
  }
}

// Guesses the effects of an operator that has no schema. Control flow and containers may return
// their operands. An unknown operator that returns nothing must be there to write to its operands.
void assume_effects(const Graph& graph, Node& node) {
  const auto is_named = [&](ValueId id) { return !graph.values[id].name.empty(); };
  for (NamedArgument& named : node.arguments) {
    named.is_aliased =
        is_control_flow(node) ? named.name != "condition" : node.op.starts_with("twinlens::");
    named.is_written =
        node.info.metatype == Metatype::Unknown && std::ranges::none_of(node.results, is_named);
  }
}

void name_arguments(Graph& graph, const Rules& rules) {
  Schemas schemas;
  for (Node& node : graph.nodes) {
    if (node.onnx) {  // It has named arguments already, and never writes in place.
      node.info = rules.applied_to(std::move(node.info));
      continue;
    }
    node.info = rules.describe(node.op);
    const auto [entry, is_new] = schemas.try_emplace({node.op, node.overload});
    if (is_new) entry->second = schema_arguments(node);
    if (const Schema& schema = entry->second) {
      apply_schema(node, *schema);
    } else {
      assume_effects(graph, node);
    }
  }
}

// Marks a fake quantizer's writes to its own observer as scratch. Every sample starts from the
// saved state, so nothing reads those writes. Without them, a fake-quantized weight is a constant.
void find_scratch(Graph& graph, const Readers& readers) {
  for (Node& node : graph.nodes) {
    if (node.info.trait != Trait::FakeQuantizes) continue;
    for (NamedArgument& named : node.arguments) {
      const ValueId id = named.argument.value();
      named.is_scratch =
          named.is_written && id != none && graph.values[id].is_stored() && readers[id].size() == 1;
      if (named.is_scratch) named.is_written = named.is_aliased = false;
    }
  }
}

// TorchScript declares no shapes, but a weight's shape can be found by decoding the weight.
void find_weight_types(Graph& graph, Interpreter& interpreter) {
  for (const Node& node : graph.nodes) {
    for (const ValueId id :
         node.role == Role::WeightDecoding ? node.results : std::vector<ValueId>()) {
      std::optional<TensorType>& type = graph.values[id].type;
      const at::Tensor tensor = type && !type->has_shape ? interpreter.tensor(id) : at::Tensor();
      if (!tensor.defined()) continue;
      type = TensorType{dtype_of(tensor.scalar_type())};
      for (const std::int64_t size : tensor.sizes()) type->shape.push_back({size});
    }
  }
}

// See `PreparedModel::scalers`. Quantizers and identities may lie between a scaler and its layer.
std::unordered_map<NodeId, NodeId> find_scalers(const Graph& graph) {
  const auto first_varying = [&](const Node& node) {
    const std::vector<ValueId> operands = node.operands();
    const auto found =
        std::ranges::find_if(operands, [&](ValueId id) { return !graph.values[id].is_constant; });
    return found == operands.end() ? none : graph.values[*found].producer;
  };
  const auto is_constant = [&](ValueId id) { return id != none && graph.values[id].is_constant; };
  std::unordered_map<NodeId, NodeId> scalers;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& layer = graph.nodes[id];
    if (layer.role != Role::Operator || !layer.info.mixes_features()) continue;
    NodeId at = first_varying(layer);
    while (at != none && (graph.nodes[at].role == Role::Quantizer ||
                          graph.nodes[at].info.metatype == Metatype::Quantize ||
                          graph.nodes[at].info.metatype == Metatype::Identity)) {
      at = first_varying(graph.nodes[at]);
    }
    if (at == none) continue;
    const Node& node = graph.nodes[at];
    const std::string& op = node.info.canonical;
    if (op == "aten::mul" ? std::ranges::any_of(node.operands(), is_constant)
                          : (op == "aten::layer_norm" || op == "aten::rms_norm") &&
                                is_constant(node.operand("weight"))) {
      scalers.emplace(id, at);
    }
  }
  return scalers;
}

// A batch norm can be folded into a layer if it is the only reader of the layer's result, and its
// channels are the layer's output channels.
std::unordered_map<NodeId, NodeId> find_foldable_norms(const Graph& graph, const Readers& readers) {
  std::unordered_map<NodeId, NodeId> norms;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& norm = graph.nodes[id];
    if (norm.role != Role::Operator || norm.info.canonical != "aten::batch_norm") continue;
    const ValueId input = norm.operand("input");
    if (input == none || graph.values[input].is_stored() || is_training(norm) ||
        norm.operand("running_var") == none) {
      continue;
    }
    const Value& value = graph.values[input];
    const Metatype layer = graph.nodes[value.producer].info.metatype;
    const bool channels_agree = layer == Metatype::Convolution ||
                                (layer == Metatype::Linear && shape_of(value).size() <= 2);
    const bool alone = std::ranges::all_of(readers[input], [&](NodeId reader) {
      const Role role = graph.nodes[reader].role;
      return reader == id || (role != Role::Operator && role != Role::Quantizer);
    });
    if (channels_agree && alone && std::ranges::count(graph.outputs, input) == 0) {
      norms.emplace(value.producer, id);
    }
  }
  return norms;
}

PreparedModel prepare_model(Model model, const Rules& rules, const Progress& progress,
                            bool will_be_matched) {
  PreparedModel prepared{.model = std::move(model)};
  Graph& graph = prepared.model.graph;
  prepared.refusals = bind_onnx_kernels(graph);
  name_arguments(graph, rules);
  const Readers readers = find_readers(graph);
  find_scratch(graph, readers);
  assign_roles(graph);
  Interpreter interpreter(prepared.model, progress, 0);
  prepared.unrunnable = interpreter.unrunnable();
  find_weight_types(graph, interpreter);
  const NumberOf number_of = numbers_as_used(graph, interpreter);
  prepared.quantizers = find_quantizers(graph, readers, number_of);
  find_grid_mismatches(prepared, readers, interpreter);
  prepared.foldable_norms = find_foldable_norms(graph, readers);
  prepared.scalers = find_scalers(graph);
  find_encodings(prepared, readers, interpreter, number_of);
  group_quantizers(graph, prepared.quantizers);
  if (will_be_matched) prepared.fingerprints = take_fingerprints(prepared, interpreter, progress);
  return prepared;
}

}  // namespace

PreparedModel prepare(Model model, const Rules& rules, const Progress& progress) {
  return prepare_model(std::move(model), rules, progress, true);
}

PreparedModel prepare_to_run(Model model, const Rules& rules, const Progress& progress) {
  return prepare_model(std::move(model), rules, progress, false);
}

}  // namespace twinlens
