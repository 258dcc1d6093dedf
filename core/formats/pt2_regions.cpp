// Inlines torch.export's subgraphs as regions, in the form that core/graph/graph.h describes.
#include "core/base/error.h"
#include "core/formats/pt2_graph.h"

namespace twinlens::pt2 {
namespace {

Json operand(Json node, std::size_t position) { return node["inputs"].at(position)["arg"].value(); }

Argument::List as_list(Argument argument) {
  if (const auto* list = argument.get<Argument::List>()) return *list;
  return {std::move(argument)};
}

Argument::List joined(Argument::List first, const Argument::List& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

bool GraphReader::read_control_flow(Json json, Node& node) {
  if (node.op == branch_operator) {
    read_branch(json, node);
  } else if (node.op == loop_operator) {
    read_loop(json, node);
  } else if (node.op == "higher_order::wrap_with_set_grad_enabled" ||
             node.op == "higher_order::wrap_with_autocast") {
    read_wrapper(json, node);
  } else {
    return false;
  }
  return true;
}

std::string GraphReader::enter_scope(const Node& node, std::string_view arm) {
  std::string scope = control_scope(node.scope, node.module, node.name);
  graph_.module_classes.emplace(scope, node.bare_op());
  if (arm.empty()) return scope;
  return graph_.module_classes.emplace(scope + '.' + std::string(arm), "subgraph").first->first;
}

Argument::List GraphReader::inline_graph(Json argument, const Argument::List& operands,
                                         const Node& parent, std::string_view arm,
                                         const Region& region) {
  const Json json = argument["as_graph"]["graph"];
  GraphReader inner(json, model_);
  inner.context_ = {parent.name + '/', graph_.add_region(region), parent.module,
                    enter_scope(parent, arm)};
  inner.subgraph_node_names_ = subgraph_node_names_;
  // A subgraph may reuse its parent's names for other values, so its inputs are bound by position.
  std::size_t position = 0;
  for (const Json input : json["inputs"]) {
    if (position == operands.size()) {
      fail<Damaged>("the subgraph of \"{}\" lacks operands", parent.name);
    }
    inner.names_.emplace(referenced_name(input), operands[position++]);
  }
  inner.read_nodes();
  Argument::List results;
  for (const Json output : json["outputs"]) results.push_back(inner.argument(output));
  return results;
}

void GraphReader::read_branch(Json json, Node& node) {
  const Argument condition = argument(operand(json, 0));
  const Argument::List operands = as_list(argument(operand(json, 3)));
  if (condition.value() == none) fail<Damaged>("\"{}\" branches on a constant", node.name);
  node.arguments.push_back({"condition", condition});
  for (const bool arm : {true, false}) {
    const char* name = arm ? "if_true" : "if_false";
    node.arguments.push_back({name,
                              {inline_graph(operand(json, arm ? 1 : 2), operands, node, name,
                                            {node.region, condition.value(), arm})}});
  }
  node.scope = enter_scope(node, "");
  declare_results(json, node);
  graph_.add_node(std::move(node));
}

void GraphReader::read_loop(Json json, Node& node) {
  const Argument::List initial = as_list(argument(operand(json, 2)));
  const Argument::List others = as_list(argument(operand(json, 3)));
  declare_results(json, node);
  if (initial.empty() || node.results.size() != initial.size()) {
    fail<Damaged>("the loop \"{}\" is malformed", node.name);
  }

  Node start = node;
  start.name += "/start";
  start.op = loop_start_operator;
  start.scope = enter_scope(node, "");
  start.arguments = {{"initial", {initial}}};
  Argument::List carried;
  for (ValueId& result : start.results) {
    result = graph_.add_value({.name = node.name + "/carried_" + std::to_string(carried.size()),
                               .type = graph_.values[result].type});
    carried.push_back({ValueRef{result}});
  }
  graph_.add_node(std::move(start));

  const Argument::List operands = joined(carried, others);
  const Argument::List condition = inline_graph(operand(json, 0), operands, node, "condition",
                                                {.parent = node.region, .repeats = true});
  if (condition.empty() || condition[0].value() == none) {
    fail<Damaged>("the loop \"{}\" has no condition", node.name);
  }
  const Argument::List next =
      inline_graph(operand(json, 1), operands, node, "body",
                   {.parent = node.region, .guard = condition[0].value(), .repeats = true});
  node.arguments = {{"condition", condition[0]}, {"carried", {carried}}, {"next", {next}}};
  node.scope = enter_scope(node, "");
  graph_.add_node(std::move(node));
}

// Reads an autocast or set_grad_enabled block, whose arguments are its settings, its subgraph and
// the subgraph's operands. The wrapper node computes nothing, so only the subgraph is added.
void GraphReader::read_wrapper(Json json, const Node& node) {
  Region region{.parent = node.region};
  const bool is_autocast = node.op.ends_with("autocast");
  if (is_autocast) {
    const std::string device = text(operand(json, 0)["as_string"]);
    const Argument dtype = argument(operand(json, 1));
    const DType usual = device == "cpu" ? DType::BFloat16 : DType::Float16;
    region.autocast = DType::Unknown;
    if (static_cast<bool>(operand(json, 2)["as_bool"])) {
      region.autocast = dtype.get<DType>() != nullptr ? *dtype.get<DType>() : usual;
      if (device != "cpu" && model_.warnings.empty()) {
        model_.warnings.push_back("has an autocast region for \"" + device +
                                  "\", which runs here under the CPU's rules. Figures inside it "
                                  "may differ from the device's.");
      }
    }
  }
  const std::size_t subgraph = is_autocast ? 4 : 1;
  Argument::List operands;
  for (std::size_t at = subgraph + 1; at < simdjson::dom::array(json["inputs"]).size(); ++at) {
    operands.push_back(argument(operand(json, at)));
  }
  const Argument::List results = inline_graph(operand(json, subgraph), operands, node, "", region);
  const std::vector<std::string_view> names = result_names(json);
  for (std::size_t at = 0; at < std::min(names.size(), results.size()); ++at) {
    names_.emplace(names[at], results[at]);
  }
}

}  // namespace twinlens::pt2
