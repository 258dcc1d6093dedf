// Inlines the bodies of If and Loop as regions, in the form that core/graph/graph.h describes.
#include <fmt/format.h>

#include "core/base/error.h"
#include "core/onnx/attributes.h"
#include "core/onnx/graph_reader.h"

namespace twinlens::from_onnx {
namespace {

const onnx::GraphProto& body_of(const onnx::NodeProto& proto, std::string_view name) {
  const onnx::AttributeProto* body = find_attribute(proto, name);
  if (body == nullptr || !body->has_g()) {
    fail<Damaged>("the node \"{}\" has no {}", proto.name(), name);
  }
  return body->g();
}

Argument list_of(const std::vector<ValueId>& values) {
  Argument::List list;
  for (const ValueId id : values) list.push_back({ValueRef{id}});
  return {std::move(list)};
}

// Gives the node a scope of its own, in which its arms lie.
void enter_scope(Node& node, Graph& graph) {
  node.scope = control_scope(node.scope, node.module, node.name);
  graph.module_classes.emplace(node.scope, node.bare_op());
}

ValueId add_initial(Model& model, const std::string& name, DType dtype,
                    const std::vector<std::int64_t>& sizes, char byte) {
  return model.add_stored({.name = name, .kind = ValueKind::Constant, .stored_name = name},
                          {dtype, sizes, dense_strides(sizes), 0,
                           Bytes::holding(std::string(element_size(dtype), byte))});
}

}  // namespace

std::vector<ValueId> GraphReader::inline_graph(const onnx::GraphProto& proto,
                                               const std::vector<ValueId>& operands,
                                               const Node& parent, std::string_view arm,
                                               std::size_t region) {
  GraphReader inner(proto, file_);
  inner.outer_ = this;
  inner.parent_ = &parent;
  inner.scope_ = parent.scope + '.' + std::string(arm);
  inner.region_ = region;
  graph_.module_classes.emplace(inner.scope_, "subgraph");
  if (std::cmp_not_equal(proto.input_size(), operands.size())) {
    fail<Damaged>("the subgraph of \"{}\" takes other inputs than it is given", parent.name);
  }
  for (const onnx::TensorProto& tensor : proto.initializer()) {
    inner.add_stored(tensor.name(), file_.tensors.read(tensor), ValueKind::Parameter);
  }
  for (std::size_t at = 0; at < operands.size(); ++at) {
    inner.values_[proto.input(static_cast<int>(at)).name()] = operands[at];
  }
  inner.read_nodes();
  std::vector<ValueId> results;
  for (const onnx::ValueInfoProto& output : proto.output()) {
    results.push_back(inner.value_named(output.name()));
  }
  return results;
}

void GraphReader::read_branch(const onnx::NodeProto& proto, Node node) {
  const ValueId condition = input_of(proto, 0);
  if (condition == none) fail<Damaged>("the branch \"{}\" has no condition", node.name);
  enter_scope(node, graph_);
  node.op = branch_operator;
  node.arguments = {{"condition", {ValueRef{condition}}}};
  for (const bool arm : {true, false}) {
    const char* name = arm ? "then_branch" : "else_branch";
    Node parent = node;
    parent.name += std::string("/") + name;  // The two arms may use the same names.
    const std::vector<ValueId> results = inline_graph(body_of(proto, name), {}, parent, name,
                                                      graph_.add_region({region_, condition, arm}));
    if (std::cmp_not_equal(results.size(), proto.output_size())) {
      fail<Damaged>("the arms of \"{}\" give other results than it does", node.name);
    }
    node.arguments.push_back({arm ? "if_true" : "if_false", list_of(results)});
  }
  declare_results(proto, node);
  graph_.add_node(std::move(node));
}

ValueId GraphReader::add_loop_helper(const Node& loop, std::size_t region, std::string_view target,
                                     std::vector<NamedArgument> arguments,
                                     std::optional<TensorType> type) {
  Node node{.arguments = std::move(arguments), .module = loop.module, .region = region};
  set_operator(node, target);
  node.name = fmt::format("{}/{}_{}", loop.name, node.bare_op(), graph_.nodes.size());
  node.scope = loop.scope;
  node.is_size_arithmetic = type && type->has_shape;
  return add_helper(std::move(node), std::move(type));
}

// The loop carries its counter, its condition, the file's own values, and then what it has
// gathered so far of each scan output.
void GraphReader::read_loop(const onnx::NodeProto& proto, Node node) {
  const onnx::GraphProto& body = body_of(proto, "body");
  const int own = proto.input_size() - 2;
  if (own < 0 || proto.output_size() < own || body.output_size() != proto.output_size() + 1) {
    fail<Damaged>("the loop \"{}\" is malformed", node.name);
  }
  enter_scope(node, graph_);
  Model& model = file_.model;
  std::vector<ValueId> initial{add_initial(model, node.name + "/first", DType::Int64, {}, 0),
                               input_of(proto, 1)};
  if (initial[1] == none) {
    initial[1] = add_initial(model, node.name + "/always", DType::Bool, {}, 1);
  }
  for (int at = 0; at < own; ++at) initial.push_back(value_named(proto.input(at + 2)));
  const std::size_t taken = initial.size();
  // Joining an empty vector of booleans changes neither a tensor's shape nor its type.
  initial.resize(static_cast<std::size_t>(proto.output_size()) + 2,
                 add_initial(model, node.name + "/nothing", DType::Bool, {0}, 0));

  Node start = node;
  start.name += "/start";
  start.op = loop_start_operator;
  start.arguments = {{"initial", list_of(initial)}};
  for (const ValueId id : initial) {
    Value value{.name = fmt::format("{}/carried_{}", node.name, start.results.size()),
                .type = graph_.values[id].type};
    if (value.type && start.results.size() >= 2) value.type = {value.type->dtype, {}, false};
    if (start.results.size() >= taken) value.type = {.has_shape = false};
    const OneNodeModel::Input input = file_.facts[id].input;
    file_.facts[start.results.emplace_back(graph_.add_value(std::move(value)))].input = input;
  }
  const std::vector<ValueId> carried = start.results;
  graph_.add_node(std::move(start));

  const auto ref = [](ValueId id) { return Argument{ValueRef{id}}; };
  ValueId goes_on = carried[1];
  if (const ValueId count = input_of(proto, 0); count != none) {
    const std::size_t region = graph_.add_region({.parent = region_, .repeats = true});
    const TensorType flag{DType::Bool};
    const ValueId below = add_loop_helper(node, region, "aten.lt.Tensor",
                                          {{"self", ref(carried[0])}, {"other", ref(count)}}, flag);
    goes_on = add_loop_helper(node, region, "aten.logical_and",
                              {{"self", ref(below)}, {"other", ref(goes_on)}}, flag);
  }
  const std::size_t region =
      graph_.add_region({.parent = region_, .guard = goes_on, .repeats = true});
  std::vector<ValueId> next =
      inline_graph(body, {carried.begin(), carried.begin() + static_cast<std::ptrdiff_t>(taken)},
                   node, "body", region);
  next.insert(next.begin(),
              add_loop_helper(node, region, "aten.add.Scalar",
                              {{"self", ref(carried[0])}, {"other", {std::int64_t{1}}}},
                              TensorType{DType::Int64}));
  for (std::size_t at = taken; at < next.size(); ++at) {
    const TensorType any{.has_shape = false};
    const ValueId row = add_loop_helper(node, region, "aten.unsqueeze",
                                        {{"self", ref(next[at])}, {"dim", {std::int64_t{0}}}}, any);
    next[at] =
        add_loop_helper(node, region, "aten.cat", {{"tensors", list_of({carried[at], row})}}, any);
  }

  node.op = loop_operator;
  node.arguments = {
      {"condition", ref(goes_on)}, {"carried", list_of(carried)}, {"next", list_of(next)}};
  node.results = {graph_.add_value({}), graph_.add_value({})};
  declare_results(proto, node);
  graph_.add_node(std::move(node));
}

}  // namespace twinlens::from_onnx
