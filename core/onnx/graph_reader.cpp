#include "core/onnx/graph_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/onnx/attributes.h"
#include "core/onnx/module_paths.h"
#include "core/onnx/one_node_model.h"
#include "core/ops/registry.h"

namespace twinlens::from_onnx {
namespace {

constexpr std::string_view blocked_domain = "com.microsoft.nchwc";

TensorType tensor_type(const onnx::TypeProto::Tensor& proto) {
  TensorType type{.dtype = dtype_of_onnx(proto.elem_type()), .has_shape = proto.has_shape()};
  for (const onnx::TensorShapeProto::Dimension& dim : proto.shape().dim()) {
    const bool is_named = !dim.dim_param().empty() && !dim.dim_param().starts_with("unk__");
    if (dim.has_dim_value() && dim.dim_value() >= 0) {
      type.shape.push_back({dim.dim_value()});
    } else {
      type.shape.push_back({0, is_named ? dim.dim_param() : "?"});
    }
  }
  return type;
}

// Whether a small constant in this argument is a setting, like a reshape's shape, and not data.
bool takes_literal(const Node& node, const std::string& slot, bool is_first) {
  switch (node.info.metatype) {
    case Metatype::Arithmetic:
    case Metatype::Comparison:
    case Metatype::Creation:
      return true;
    case Metatype::Activation:
      return slot == "min_val" || slot == "max_val";
    case Metatype::Reduction:
    case Metatype::Reshaping:
    case Metatype::Resampling:
    case Metatype::Indexing:
    case Metatype::Identity:
      return !is_first;
    default:
      return false;
  }
}

template <typename Number>
onnx::TensorProto tensor_of(const std::vector<Number>& numbers, bool is_vector) {
  onnx::TensorProto tensor;
  tensor.set_data_type(std::same_as<Number, float> ? onnx::TensorProto::FLOAT
                                                   : onnx::TensorProto::INT64);
  if (is_vector) tensor.add_dims(std::ssize(numbers));
  if constexpr (std::same_as<Number, float>) {
    tensor.mutable_float_data()->Add(numbers.begin(), numbers.end());
  } else {
    tensor.mutable_int64_data()->Add(numbers.begin(), numbers.end());
  }
  return tensor;
}

bool is_standard(const onnx::NodeProto& proto, std::string_view op_type) {
  return proto.domain().empty() && proto.op_type() == op_type;
}

}  // namespace

GraphReader::GraphReader(const onnx::GraphProto& proto, FileState& file)
    : proto_(proto), file_(file), graph_(file.model.graph) {
  for (const auto* infos : {&proto.input(), &proto.value_info(), &proto.output()}) {
    for (const onnx::ValueInfoProto& info : *infos) {
      if (info.has_type()) types_.emplace(info.name(), &info.type());
    }
  }
  for (const onnx::ValueInfoProto& output : proto.output()) outputs_.insert(output.name());
  for (const onnx::NodeProto& node : proto.node()) {
    ++name_counts_[node.name()];
    for (const std::string& name : node.input()) readers_.emplace(name, &node);
    for (const std::string& name : node.output()) producers_.emplace(name, &node);
  }
}

void GraphReader::read_main_graph(StoredTensors stored) {
  Model& model = file_.model;
  for (auto& [name, tensor] : stored) add_stored(name, std::move(tensor), ValueKind::Parameter);
  for (const onnx::ValueInfoProto& input : proto_.input()) {
    if (values_.contains(input.name())) continue;
    const ValueId id = add_value(input.name());
    graph_.add_node({.name = input.name(),
                     .op = std::string(input_operator),
                     .results = {id},
                     .role = Role::Input});
    model.input_slots.push_back({graph_.inputs.size(), {input.name()}, id});
    graph_.inputs.push_back(id);
    if (graph_.values[id].type) continue;
    graph_.values[id].type = {.has_shape = false};
    model.warnings.push_back(fmt::format(
        "its input \"{}\" is no tensor of numbers, so Twinlens can draw the model but not run it.",
        input.name()));
  }
  read_nodes();
  for (const onnx::ValueInfoProto& output : proto_.output()) {
    graph_.add_output(value_named(output.name()), output.name());
  }
  if (std::ranges::count(proto_.node(), blocked_domain, &onnx::NodeProto::domain) > 0) {
    model.warnings.emplace_back(
        "was optimised for one CPU's memory layout, so those layers cannot be paired. Save it with "
        "the optimisation level ORT_ENABLE_EXTENDED.");
  }
}

void GraphReader::read_nodes() {
  // A later node's scale may be needed early, so the constants come first.
  for (const onnx::NodeProto& proto : proto_.node()) {
    if (is_standard(proto, "Constant")) read_constant(proto);
  }
  for (const onnx::NodeProto& proto : proto_.node()) {
    if (is_standard(proto, "If")) {
      read_branch(proto, named_node(proto));
    } else if (is_standard(proto, "Loop")) {
      read_loop(proto, named_node(proto));
    } else if (!is_standard(proto, "Constant")) {
      read_node(proto);
    }
  }
}

void GraphReader::read_constant(const onnx::NodeProto& proto) {
  if (proto.attribute_size() != 1 || proto.output_size() != 1) {
    fail<Damaged>("the constant \"{}\" has no one value", proto.name());
  }
  const onnx::AttributeProto& value = proto.attribute(0);
  onnx::TensorProto listed;
  if (value.has_f()) listed = tensor_of<float>({value.f()}, false);
  if (value.has_i()) listed = tensor_of<std::int64_t>({value.i()}, false);
  if (value.name() == "value_floats") {
    listed = tensor_of<float>({value.floats().begin(), value.floats().end()}, true);
  } else if (value.name() == "value_ints") {
    listed = tensor_of<std::int64_t>({value.ints().begin(), value.ints().end()}, true);
  }
  const onnx::TensorProto& tensor = value.has_t() ? value.t() : listed;
  if (dtype_of_onnx(tensor.data_type()) == DType::Unknown) {
    read_node(proto);  // Strings and sparse tensors are left to ONNX Runtime.
  } else {
    add_stored(proto.output(0), file_.tensors.read(tensor), ValueKind::Constant);
  }
}

Node GraphReader::named_node(const onnx::NodeProto& proto) {
  Node node{.name = proto.name(),
            .op = (proto.domain().empty() ? "onnx" : proto.domain()) + "::" + proto.op_type(),
            .region = region_};
  if (node.name.empty() || name_counts_[proto.name()] > 1) {
    const auto output = std::ranges::find_if_not(proto.output(), &std::string::empty);
    node.name = output == proto.output().end() ? proto.op_type() : *output;
  }
  node.module = module_in_name(proto.name());
  for (const onnx::StringStringEntryProto& entry : proto.metadata_props()) {
    read_metadata(entry.key(), entry.value(), node, graph_);
  }
  if (parent_ != nullptr) {
    node.name = parent_->name + '/' + node.name;
    if (node.module.empty()) node.module = parent_->module;
    node.scope = scope_within(scope_, parent_->module, node.module);
  }
  return node;
}

void GraphReader::read_node(const onnx::NodeProto& proto) {
  const OnnxOperator* known = find_onnx_operator(proto.domain(), proto.op_type());
  Draft draft{proto, named_node(proto)};
  Node& node = draft.node;
  node.keeps_lists = true;
  name_slots(draft, known);
  describe(draft, known);
  read_operands(draft, known);
  declare_results(proto, node);
  describe_levels(draft, known);
  for (const char* name : {"weight", "weight_levels", "other", "other_levels"}) {
    if (node.operand(name) == none) continue;
    node.module = module_by_parameter(node, graph_.values[node.operand(name)].stored_name);
  }
  const std::vector<ValueId> operands = node.operands();
  const bool is_blocked =
      proto.domain() == blocked_domain
          ? proto.op_type() != "ReorderOutput"
          : std::ranges::any_of(operands, [&](ValueId id) { return file_.facts[id].is_blocked; });
  if (is_blocked) node.info = {node.op};
  for (const ValueId id : node.results) {
    file_.facts[id].is_blocked = is_blocked;
    file_.facts[id].is_constant =
        node.info.trait != Trait::Random &&
        std::ranges::all_of(operands, [&](ValueId each) { return is_constant(each); });
  }
  node.onnx = std::make_shared<const OnnxCall>(std::move(draft.call));
  graph_.add_node(std::move(node));
}

void GraphReader::name_slots(Draft& draft, const OnnxOperator* known) const {
  const onnx::NodeProto& proto = draft.proto;
  std::vector<std::string>& slots = draft.slots;
  if (known != nullptr) slots = known->inputs;
  const auto count = static_cast<std::size_t>(proto.input_size());
  if (!slots.empty() && slots[0].starts_with('*')) slots.resize(count, std::string(slots[0]));
  while (slots.size() < count) {
    const std::string name = fmt::format("input_{}", slots.size() + 1);
    slots.push_back(name);
    if (proto.op_type() != "QLinearConcat") continue;
    slots.push_back(name + "_scale");
    slots.push_back(name + "_zero_point");
  }
  slots.resize(count);
  const ValueId first = input_of(proto, 0);
  const bool is_table = proto.op_type() == "Gather" && known != nullptr && count == 2 &&
                        is_constant(first) && shape_of(graph_.values[first]).size() == 2 &&
                        integer_attribute(proto, "axis", 0) == 0 && !literal(input_of(proto, 1));
  if (is_table) slots[0] = "weight";
  if (integer_attribute(proto, "transB", 0) == 0) return;
  for (std::string& slot : slots) {
    if (slot.starts_with("other")) slot.replace(0, std::string_view("other").size(), "weight");
  }
}

void GraphReader::describe(Draft& draft, const OnnxOperator* known) {
  Node& node = draft.node;
  node.info = describe_operator(known != nullptr ? known->aten : node.op);
  if (known == nullptr || draft.slots.empty()) return;
  if (draft.slots[0] == "weight") node.info = describe_operator("aten::embedding");
  const auto is_weight = [&](const std::string& slot) {
    return (slot == "other" || slot == "weight") &&
           is_constant(input_of(draft.proto, static_cast<int>(&slot - draft.slots.data())));
  };
  if (node.info.canonical == "aten::matmul" && !is_constant(input_of(draft.proto, 0)) &&
      std::ranges::any_of(draft.slots, is_weight)) {
    node.info = describe_operator("aten::linear");
  }
  if (draft.slots.back() == "sum" && input_of(draft.proto, 3) != none) {
    node.info.fused.emplace_back("aten::add");
  }
  const onnx::AttributeProto* activation = find_attribute(draft.proto, "activation");
  const OnnxOperator* applied =
      activation != nullptr ? find_onnx_operator("", activation->s()) : nullptr;
  if (applied != nullptr) node.info.fused.push_back(applied->aten);
}

// Small constants become literals in the IR, and initializers of the node's own model.
void GraphReader::read_operands(Draft& draft, const OnnxOperator* known) {
  Node& node = draft.node;
  std::vector<ValueId> operands(draft.slots.size());
  for (std::size_t at = 0; at < operands.size(); ++at) {
    operands[at] = input_of(draft.proto, static_cast<int>(at));
  }
  // Code that follows a tensor through a node takes the node's first operand.
  if (node.info.trait == Trait::Commutative && operands.size() == 2 && is_constant(operands[0]) &&
      !is_constant(operands[1])) {
    std::swap(operands[0], operands[1]);
  }
  OneNodeBuilder builder(draft.proto, file_.opsets, file_.tensors);
  const bool has_literals = known != nullptr && known->float_operator.empty();
  for (std::size_t at = 0; at < operands.size(); ++at) {
    const ValueId id = operands[at];
    const std::string& slot = draft.slots[at];
    const std::optional<Argument> setting =
        has_literals && takes_literal(node, slot, at == 0) ? literal(id) : std::nullopt;
    if (id == none) {
      builder.skip_input();
    } else if (slot.starts_with('*')) {
      if (node.arguments.empty()) node.arguments.push_back({slot.substr(1), {Argument::List()}});
      std::get<Argument::List>(node.arguments[0].argument.content).push_back({ValueRef{id}});
      builder.add_input(file_.facts[id].input);
    } else if (setting) {
      const StoredTensor& tensor = file_.model.state.at(id);
      node.arguments.push_back({slot, *setting, true});
      builder.add_constant({tensor, file_.facts[id].input.element_type, tensor.sizes});
    } else {
      node.arguments.push_back({slot, {ValueRef{id}}});
      builder.add_input(file_.facts[id].input);
    }
  }
  for (const std::string& name : captured_names(draft.proto)) {
    node.arguments.push_back({name, {ValueRef{value_named(name)}}});
    builder.add_captured(name, file_.facts[value_named(name)].input);
  }
  if (node.info.trait == Trait::Random) builder.seed(++file_.random_nodes);
  draft.call.model = builder.finish();
  add_settings(draft.proto, file_.opsets, file_.tensors, node);
  mark_flattening(draft.proto, file_.opsets, graph_, node);
}

void GraphReader::declare_results(const onnx::NodeProto& proto, Node& node) {
  for (const std::string& name : proto.output()) {
    node.results.push_back(name.empty() ? graph_.add_value({}) : add_value(name));
  }
}

ValueId GraphReader::add_value(const std::string& name) {
  Value value{.name = parent_ != nullptr ? parent_->name + '/' + name : name,
              .type = TensorType{.has_shape = false}};
  OneNodeModel::Input input;
  if (const auto known = types_.find(name); known != types_.end()) {
    const onnx::TypeProto& type = *known->second;
    if (type.has_tensor_type() && type.tensor_type().elem_type() != onnx::TensorProto::STRING) {
      value.type = tensor_type(type.tensor_type());
      input.element_type = type.tensor_type().elem_type();
    } else if (type.value_case() != onnx::TypeProto::VALUE_NOT_SET) {
      value.type.reset();
      input.other_type = type.SerializeAsString();
    }
  }
  const ValueId id = values_[name] = graph_.add_value(std::move(value));
  file_.facts[id].input = std::move(input);
  return id;
}

ValueId GraphReader::add_stored(const std::string& name, OnnxTensor stored, ValueKind kind) {
  const ValueId id = values_[name] = file_.model.add_stored(
      {.name = name, .kind = kind, .stored_name = name}, std::move(stored.tensor));
  FileState::Facts& facts = file_.facts[id] = {{stored.element_type}, true};
  if (packed_bits(stored.element_type) > 0) facts.input.packed_shape = std::move(stored.shape);
  return id;
}

ValueId GraphReader::add_helper(Node node, std::optional<TensorType> type) {
  const ValueId id = graph_.add_value({.name = node.name, .type = std::move(type)});
  file_.facts[id] = {
      {onnx_element_type(dtype_of(graph_.values[id]))},
      std::ranges::all_of(node.operands(), [&](ValueId operand) { return is_constant(operand); })};
  node.results = {id};
  graph_.add_node(std::move(node));
  return id;
}

ValueId GraphReader::find(const std::string& name) const {
  if (const auto own = values_.find(name); own != values_.end()) return own->second;
  return outer_ != nullptr ? outer_->find(name) : none;
}

ValueId GraphReader::value_named(const std::string& name) const {
  const ValueId id = find(name);
  if (id == none) fail<Damaged>("it reads the tensor \"{}\", which nothing produces", name);
  return id;
}

ValueId GraphReader::input_of(const onnx::NodeProto& proto, int index) const {
  return index < proto.input_size() && !proto.input(index).empty() ? value_named(proto.input(index))
                                                                   : none;
}

std::optional<Argument> GraphReader::literal(ValueId id) const {
  const bool is_plain =
      id != none && graph_.values[id].is_stored() && !file_.facts[id].input.packed_shape;
  return is_plain ? as_literal(file_.model.state.at(id)) : std::nullopt;
}

}  // namespace twinlens::from_onnx
