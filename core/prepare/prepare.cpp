#include "core/prepare/prepare.h"

#include <algorithm>
#include <map>

#include "core/ops/arguments.h"
#include "core/ops/registry.h"
#include "core/ops/roles.h"
#include "core/prepare/fingerprints.h"
#include "core/runtime/schema.h"

namespace twinlens {
namespace {

using Schema = std::optional<std::vector<NamedArgument>>;
using Schemas = std::map<std::pair<std::string, std::string>, Schema>;

bool updates_statistics(const Node& node) {
  const Argument* own = node.argument("use_input_stats");  // Instance norm's word for training.
  return is_training(node) || (own != nullptr && own->get<bool>() != nullptr && *own->get<bool>());
}

void apply_schema(Node& node, std::vector<NamedArgument> arguments) {
  for (NamedArgument& given : node.arguments) {
    const auto slot = std::ranges::find(arguments, given.name, &NamedArgument::name);
    if (slot == arguments.end()) {
      arguments.push_back(std::move(given));  // The interpreter will refuse it by name.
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

void name_arguments(Graph& graph, Schemas& schemas);

// With no schema to go by, a region may return its operands, and writes to them if its body writes
// at all; an unknown operator that returns nothing can only be there for what it writes.
void assume_effects(Node& node, Schemas& schemas) {
  bool has_region = false;
  bool writes = false;
  for (const NamedArgument& named : node.arguments) {
    const auto* subgraph = named.argument.get<Argument::Subgraph>();
    if (subgraph == nullptr) continue;
    has_region = true;
    name_arguments(**subgraph, schemas);
    for (const Node& inner : (*subgraph)->nodes) {
      writes |= std::ranges::any_of(inner.arguments, &NamedArgument::is_written);
    }
  }
  for (NamedArgument& named : node.arguments) {
    named.is_aliased = has_region;
    named.is_written = writes;
  }
}

void name_arguments(Graph& graph, Schemas& schemas) {
  const auto is_named = [&](ValueId id) { return !graph.values[id].name.empty(); };
  for (Node& node : graph.nodes) {
    const auto [entry, is_new] = schemas.try_emplace({node.op, node.overload});
    if (is_new) entry->second = schema_arguments(node);
    if (const Schema& schema = entry->second) {
      apply_schema(node, *schema);
      continue;
    }
    assume_effects(node, schemas);
    if (describe_operator(node.op).metatype == Metatype::Unknown &&
        std::ranges::none_of(node.results, is_named)) {
      for (NamedArgument& named : node.arguments) named.is_written = true;
    }
  }
}

// A batch norm can be folded into the layer whose result it alone reads, channel for channel.
std::unordered_map<NodeId, NodeId> find_foldable_norms(const Graph& graph) {
  const Readers readers = find_readers(graph);
  std::unordered_map<NodeId, NodeId> norms;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& norm = graph.nodes[id];
    const ValueId input = norm.operand("input");
    if (norm.role != Role::Operator || describe_operator(norm.op).canonical != "aten::batch_norm" ||
        input == none || graph.values[input].is_stored() || is_training(norm) ||
        norm.operand("running_var") == none) {
      continue;
    }
    const Value& value = graph.values[input];
    const Metatype layer = describe_operator(graph.nodes[value.producer].op).metatype;
    const bool channels_agree =
        layer == Metatype::Convolution ||
        (layer == Metatype::Linear && (!value.type || value.type->shape.size() == 2));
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

}  // namespace

PreparedModel prepare(Model model, const Progress& progress) {
  PreparedModel prepared{.model = std::move(model)};
  Graph& graph = prepared.model.graph;
  Schemas schemas;
  name_arguments(graph, schemas);
  assign_roles(graph);
  prepared.quantizers = find_quantizers(graph);
  prepared.foldable_norms = find_foldable_norms(graph);
  prepared.fingerprints = take_fingerprints(prepared, progress);
  return prepared;
}

}  // namespace twinlens
