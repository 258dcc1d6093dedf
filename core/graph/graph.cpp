#include "core/graph/graph.h"

#include <algorithm>

namespace twinlens {

std::optional<double> Argument::number() const {
  if (const auto* real = get<double>()) return *real;
  if (const auto* whole = get<std::int64_t>()) return static_cast<double>(*whole);
  return std::nullopt;
}

void Argument::collect_values(std::vector<ValueId>& values) const {
  if (value() != none) values.push_back(value());
  if (const auto* list = get<List>()) {
    for (const Argument& item : *list) item.collect_values(values);
  }
}

const Argument* Node::argument(std::string_view argument_name) const {
  const auto found = std::ranges::find(arguments, argument_name, &NamedArgument::name);
  return found == arguments.end() ? nullptr : &found->argument;
}

ValueId Node::operand(std::string_view argument_name) const {
  const Argument* found = argument(argument_name);
  return found == nullptr ? none : found->value();
}

std::vector<ValueId> Node::operands() const {
  std::vector<ValueId> values;
  for (const NamedArgument& named : arguments) named.argument.collect_values(values);
  return values;
}

ValueId Graph::add_value(Value value) {
  values.push_back(std::move(value));
  return values.size() - 1;
}

NodeId Graph::add_node(Node node) {
  for (const ValueId result : node.results) values.at(result).producer = nodes.size();
  nodes.push_back(std::move(node));
  return nodes.size() - 1;
}

ValueId Graph::add_input(Value value) {
  const ValueId id = add_value(std::move(value));
  add_node({.name = values[id].name,
            .op = std::string(input_operator),
            .results = {id},
            .role = Role::Input});
  inputs.push_back(id);
  return id;
}

Readers find_readers(const Graph& graph) {
  Readers readers(graph.values.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    for (const ValueId value : graph.nodes[id].operands()) {
      if (readers[value].empty() || readers[value].back() != id) readers[value].push_back(id);
    }
  }
  return readers;
}

}  // namespace twinlens
