#include "core/mlir/function_writer.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <ranges>
#include "core/base/error.h"
#include "core/mlir/mlir.h"
#include "core/mlir/syntax.h"

namespace twinlens::mlir {
namespace {

const Argument::List& list_at(const Node& node, std::size_t position) {
  return std::get<Argument::List>(node.arguments.at(position).argument.content);
}

}  // namespace

std::string resource_name(ValueId stored) { return fmt::format("tensor_{}", stored); }

std::vector<ValueId> FunctionWriter::free_values(const Graph& graph, Nodes nodes,
                                                 const Argument::List& results) {
  std::vector<ValueId> values;
  Argument{results}.collect_values(values);
  for (const NodeId id : nodes) {
    std::ranges::copy(graph.nodes[id].operands(), std::back_inserter(values));
  }
  std::erase_if(values, [&](ValueId id) {
    return std::ranges::binary_search(nodes, graph.values[id].producer);
  });
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

std::string FunctionWriter::type_of(ValueId id) const {
  const Value& value = graph_.values[id];
  return value.type ? tensor_type(*value.type) : int_type;
}

void FunctionWriter::add_parameter(ValueId id, const std::string& type, bool is_mutable) {
  MlirValue parameter{fmt::format("%arg{}", parameters_.size()), type};
  if (!is_mutable) {
    bind(id, parameters_.emplace_back(parameter));
    return;
  }
  parameter.type.erase(parameter.type.find("vtensor"), 1);
  mutables_.emplace_back(id, parameters_.emplace_back(parameter));
  bind(id, body_.define(fmt::format("torch.copy.to_vtensor {} : {}", parameter.name, type), type));
}

// Records the MLIR value for a value of the graph, and binds its dynamic sizes to symbols. Symbols
// are declared only in the main function, where they dominate every use.
void FunctionWriter::bind(ValueId id, const MlirValue& mlir_value) {
  bindings_[id] = {mlir_value, versions_[root_of(id)]};
  const Shape& shape = shape_of(graph_.values[id]);
  std::vector<std::string> names;
  const std::optional<std::string> map = depth_ > 0 || std::ranges::all_of(shape, &Dim::is_fixed)
                                             ? std::nullopt
                                             : shape_map(shape, names);
  if (!map) return;
  MlirValues symbols;
  for (const std::string& name : names) {
    const auto [entry, is_new] = symbols_.try_emplace(name);
    if (is_new) {
      const auto found = module_.model.size_ranges.find(name);
      const SizeRange range =
          found != module_.model.size_ranges.end() ? found->second : SizeRange();
      entry->second = body_.define(
          fmt::format("torch.symbolic_int {} {{min_val = {}, max_val = {}}} : {}",
                      string_literal(name), range.low,
                      range.high.value_or(std::numeric_limits<std::int64_t>::max()), int_type),
          int_type);
    }
    symbols.push_back(entry->second);
  }
  body_.line(fmt::format("torch.bind_symbolic_shape {}, [{}], {} : {}", mlir_value.name,
                         names_of(symbols), *map, mlir_value.type));
}

void FunctionWriter::bind_results(const Node& node, const MlirValues& results) {
  for (std::size_t at = 0; at < std::min(results.size(), node.results.size()); ++at) {
    bind(node.results[at], results[at]);
  }
}

MlirValue FunctionWriter::literal(ValueId id) {
  const StoredTensor& tensor = module_.model.state.at(id);
  if (tensor.boxed) {
    fail("its weight {} is packed or carries its scale, which only TorchScript can do",
         graph_.values[id].stored_name);
  }
  std::string builtin;
  for (const std::int64_t size : tensor.sizes) builtin += fmt::format("{}x", size);
  const bool is_empty = std::ranges::count(tensor.sizes, 0) > 0;
  if (!is_empty) module_.resources.insert(id);
  return body_.define(
      fmt::format("torch.vtensor.literal({} : tensor<{}{}>) : {}",
                  is_empty ? "dense<>" : "dense_resource<" + resource_name(id) + '>', builtin,
                  element_type(tensor.dtype), type_of(id)),
      type_of(id));
}

std::vector<std::string> FunctionWriter::write(const std::string& head, Nodes nodes,
                                               const Argument::List& results) {
  find_aliases(nodes, results);
  write_nodes(nodes);
  body_.set_location(nullptr);
  MlirValues returned;
  for (const Argument& result : results) returned.push_back(operand(result, ""));
  for (const auto& [id, parameter] : mutables_) {
    const ValueId given = module_.model.graph.returned_content(id);
    const MlirValue content = value(given != none ? given : id);
    body_.line(fmt::format("torch.overwrite.tensor.contents {} overwrites {} : {}, {}",
                           content.name, parameter.name, content.type, parameter.type));
  }
  body_.line("return" + names_and_types(returned));
  const auto declared = parameters_ | std::views::transform([](const MlirValue& each) {
                          return each.name + ": " + each.type;
                        });
  module_.functions += fmt::format("  func.func {}({}) -> ({}) {{\n{}  }}\n", head,
                                   fmt::join(declared, ", "), types_of(returned), body_.text());
  const auto types = returned | std::views::transform(&MlirValue::type);
  return {types.begin(), types.end()};
}

std::vector<const Region*> FunctionWriter::controls_around(const Graph& graph, const Node& node) {
  std::vector<const Region*> regions = graph.regions_of(node);
  std::erase_if(regions,
                [](const Region* region) { return region->guard == none && !region->repeats; });
  std::ranges::reverse(regions);
  return regions;
}

// The nodes inside a branch or a loop come just before the node that ends it. They are skipped
// here, and written together with that node.
void FunctionWriter::write_nodes(Nodes nodes) {
  std::size_t first_inside = 0;
  for (std::size_t at = 0; at < nodes.size(); ++at) {
    module_.progress.check();
    const Node& node = graph_.nodes[nodes[at]];
    if (controls_around(graph_, node).size() > depth_ && at + 1 < nodes.size()) continue;
    const Nodes inside = nodes.subspan(first_inside, at - first_inside);
    first_inside = at + 1;
    body_.set_location(&node);
    try {
      if (node.op == branch_operator) {
        write_branch(node, inside);
      } else if (node.op == loop_operator) {
        write_loop(node, inside);
      } else if (!inside.empty() || controls_around(graph_, node).size() > depth_) {
        fail("it lies in or after a branch that gives no result");
      } else if (node.op != loop_start_operator) {
        write_operator(nodes[at]);
      }
    } catch (const UnsupportedNode&) {
      throw;
    } catch (const Error& error) {
      fail<UnsupportedNode>("node \"{}\" ({}) cannot be written as MLIR: {}", node.name, node.op,
                            error.what());
    }
  }
}

FunctionWriter::Callee FunctionWriter::outline(Nodes nodes, const Argument::List& carried,
                                               const MlirValues& carried_values,
                                               const Argument::List& results) {
  FunctionWriter inner(module_, depth_ + 1);
  Callee callee{fmt::format("@subgraph_{}", module_.function_count++)};
  for (std::size_t at = 0; at < carried.size(); ++at) {
    inner.add_parameter(carried[at].value(), carried_values.at(at).type);
  }
  for (const ValueId id : free_values(graph_, nodes, results)) {
    if (!inner.bindings_.contains(id)) {
      inner.add_parameter(id, callee.captured.emplace_back(value(id)).type);
    }
  }
  callee.result_types = inner.write("private " + callee.name, nodes, results);
  return callee;
}

MlirValues FunctionWriter::invoke(const Callee& callee, MlirValues arguments) {
  arguments.insert(arguments.end(), callee.captured.begin(), callee.captured.end());
  MlirValues results;
  for (const std::string& type : callee.result_types) results.push_back(body_.new_value(type));
  body_.line(fmt::format("{}{}func.call {}({}) : ({}) -> ({})", names_of(results),
                         results.empty() ? "" : " = ", callee.name, names_of(arguments),
                         types_of(arguments), types_of(results)));
  return results;
}

void FunctionWriter::write_branch(const Node& node, Nodes inside) {
  const auto second = std::ranges::find_if(inside, [&](NodeId id) {
    return !controls_around(graph_, graph_.nodes[id])[depth_]->expected;
  });
  const std::array arms{outline({inside.begin(), second}, {}, {}, list_at(node, 1)),
                        outline({second, inside.end()}, {}, {}, list_at(node, 2))};
  const MlirValue condition =
      body_.converted(operand(node.arguments[0].argument, "bool"), bool_type);
  MlirValues results;
  for (std::size_t at = 0; at < node.results.size(); ++at) {
    results.push_back(body_.new_value(graph_.values[node.results[at]].type
                                          ? type_of(node.results[at])
                                          : arms[0].result_types.at(at)));
  }
  body_.bare_line(fmt::format("{} = torch.prim.If {} -> ({}) {{", names_of(results), condition.name,
                              types_of(results)));
  for (const Callee& arm : arms) {
    body_.indent(1);
    body_.line("torch.prim.If.yield" + names_and_types(body_.cast(invoke(arm, {}), results)));
    body_.indent(-1);
    if (&arm == arms.data()) body_.bare_line("} else {");
  }
  body_.line("}");
  bind_results(node, results);
}

void FunctionWriter::write_loop(const Node& node, Nodes inside) {
  MlirValues initial;
  for (const Argument& each : list_at(graph_.nodes[graph_.start_of(node)], 0)) {
    initial.push_back(operand(each, ""));
  }
  MlirValues carried;
  MlirValues results;
  for (std::size_t at = 0; at < initial.size(); ++at) {
    const ValueId id = node.results.at(at);
    carried.push_back(body_.new_value(graph_.values[id].type ? type_of(id) : initial[at].type));
    results.push_back(body_.new_value(carried.back().type));
  }
  const auto first_of_body = std::ranges::find_if(inside, [&](NodeId id) {
    return controls_around(graph_, graph_.nodes[id])[depth_]->guard != none;
  });
  const Callee condition = outline({inside.begin(), first_of_body}, list_at(node, 1), carried,
                                   {node.arguments[0].argument});
  const Callee body =
      outline({first_of_body, inside.end()}, list_at(node, 1), carried, list_at(node, 2));
  const auto goes_on = [&](const MlirValues& state) {
    return body_.converted(invoke(condition, state).at(0), bool_type).name;
  };

  initial = body_.cast(initial, carried);
  const std::string starts = goes_on(initial);
  const MlirValue most = body_.integer(std::numeric_limits<std::int64_t>::max());
  body_.bare_line(fmt::format("{} = torch.prim.Loop {}, {}, init({}) {{", names_of(results),
                              most.name, starts, names_of(initial)));
  std::string header = "^round(" + body_.new_value(int_type).name + ": " + int_type;
  for (const MlirValue& each : carried) header += ", " + each.name + ": " + each.type;
  body_.bare_line(header + "):");
  body_.indent(1);
  const MlirValues next = body_.cast(invoke(body, carried), carried);
  body_.line(
      fmt::format("torch.prim.Loop.condition {}, iter({})", goes_on(next), names_and_types(next)));
  body_.indent(-1);
  body_.line(fmt::format("}} : ({0}, {1}, {2}) -> ({2})", int_type, bool_type, types_of(results)));
  bind_results(node, results);
}

}  // namespace twinlens::mlir
