#include "core/graph/graph.h"

#include <algorithm>
#include <functional>
#include "core/graph/capacity.h"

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

double Node::number(std::string_view argument_name, double otherwise) const {
  const Argument* given = argument(argument_name);
  return given != nullptr ? given->number().value_or(otherwise) : otherwise;
}

ValueId Node::operand(std::string_view argument_name) const {
  const Argument* found = argument(argument_name);
  return found == nullptr ? none : found->value();
}

bool Node::writes_in_place() const {
  return std::ranges::any_of(arguments, &NamedArgument::is_written);
}

std::vector<ValueId> Node::passed_operands() const {
  std::vector<ValueId> values;
  for (const NamedArgument& named : arguments) {
    if (!named.is_descriptive) named.argument.collect_values(values);
  }
  return values;
}

std::vector<ValueId> Node::operands() const {
  std::vector<ValueId> values;
  values.reserve(arguments.size());
  for (const NamedArgument& named : arguments) named.argument.collect_values(values);
  return values;
}

void set_operator(Node& node, std::string_view target) {
  constexpr std::string_view prefix = "torch.ops.";
  if (target.starts_with(prefix)) target.remove_prefix(prefix.size());
  const std::size_t first = target.find('.');
  if (first == std::string_view::npos) {
    node.op = "unknown::" + std::string(target);
    return;
  }
  const std::size_t second = target.find('.', first + 1);
  node.op = std::string(target.substr(0, second)).replace(first, 1, "::");
  if (second != std::string_view::npos && target.substr(second + 1) != "default") {
    node.overload = target.substr(second + 1);
  }
}

std::string scope_within(const std::string& scope, std::string_view outer_module,
                         std::string_view module) {
  if (module.starts_with(outer_module)) module.remove_prefix(outer_module.size());
  return module.empty() || module.starts_with('.') ? scope + std::string(module)
                                                   : scope + '.' + std::string(module);
}

const Shape& shape_of(const Value& value) {
  static const Shape unknown;
  return value.type ? value.type->shape : unknown;
}

ValueId Graph::add_value(Value value) {
  values.push_back(std::move(value));
  return values.size() - 1;
}

NodeId Graph::add_node(Node node) {
  reserve_nodes(*this, 1);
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

std::size_t Graph::add_region(const Region& region) {
  regions.push_back(region);
  return regions.size() - 1;
}

std::vector<const Region*> Graph::regions_of(const Node& node) const {
  std::vector<const Region*> chain;
  for (std::size_t at = node.region; at != none; at = regions[at].parent) {
    chain.push_back(&regions[at]);
  }
  return chain;
}

bool Graph::repeats(const Node& node) const {
  return std::ranges::any_of(regions_of(node), &Region::repeats);
}

std::vector<ValueId> Graph::needs(const Node& node) const {
  std::vector<ValueId> needed = node.operands();
  for (const Region* region : regions_of(node)) {
    if (region->guard != none) needed.push_back(region->guard);
  }
  return needed;
}

Readers find_readers(const Graph& graph) {
  Readers readers(graph.values.size());
  std::vector<ValueId> operands;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    operands.clear();
    for (const NamedArgument& named : graph.nodes[id].arguments) {
      named.argument.collect_values(operands);
    }
    for (const ValueId value : operands) {
      if (readers[value].empty() || readers[value].back() != id) readers[value].push_back(id);
    }
  }
  return readers;
}

NodeId Graph::start_of(const Node& loop) const {
  return values[std::get<Argument::List>(loop.arguments.at(1).argument.content).at(0).value()]
      .producer;
}

void Graph::add_output(ValueId value, std::string name, bool is_number) {
  const auto tensors = static_cast<std::ptrdiff_t>(count_tensor_outputs());
  const auto place = is_number ? std::ssize(outputs) : tensors;
  outputs.insert(outputs.begin() + place, value);
  output_slots.insert(
      output_slots.begin() + place,
      {std::move(name), static_cast<std::size_t>(is_number ? place - tensors : place), is_number});
}

const Node* Graph::producer_of(ValueId value) const {
  return value == none || values[value].producer == none ? nullptr : &nodes[values[value].producer];
}

std::size_t Graph::count_tensor_outputs() const {
  return static_cast<std::size_t>(
      std::ranges::partition_point(output_slots, std::logical_not(), &OutputSlot::is_number) -
      output_slots.begin());
}

std::vector<ValueId> Graph::tensor_outputs() const {
  std::vector<ValueId> tensors(count_tensor_outputs());
  for (std::size_t at = 0; at < tensors.size(); ++at) {
    tensors[output_slots[at].position] = outputs[at];
  }
  return tensors;
}

ValueId Graph::returned_content(ValueId target) const {
  const auto update = std::ranges::find(state_updates, target, &StateUpdate::target);
  return update == state_updates.end() ? none : update->content;
}

}  // namespace twinlens
