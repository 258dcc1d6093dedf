#include "core/rewrite/onnx_document.h"

#include <ATen/ops/constant_pad_nd.h>
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "core/base/error.h"
#include "core/formats/mapped_file.h"
#include "core/graph/onnx_call.h"
#include "core/onnx/tensor_reader.h"
#include "core/runtime/tensors.h"

namespace twinlens {
namespace {

constexpr const char* contributed_domain = "com.microsoft";

// Adds every name that the node reads, also inside its subgraphs.
void add_read_names(const onnx::NodeProto& node, std::set<std::string>& names) {
  names.insert(node.input().begin(), node.input().end());
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    for (const onnx::NodeProto& inner : attribute.g().node()) add_read_names(inner, names);
    for (const onnx::ValueInfoProto& output : attribute.g().output()) names.insert(output.name());
  }
}

void require_one_file(std::uintmax_t bytes, const std::string& name) {
  if (bytes <= std::numeric_limits<int>::max()) return;
  fail(
      "{}: is larger than 2 GB, which is the limit for a repair. Search for a recipe with "
      "`twinlens compare --diagnose --target DB` instead.",
      name);
}

template <typename Item>
void erase_items(google::protobuf::RepeatedPtrField<Item>& items, const auto& is_unwanted) {
  items.erase(std::ranges::remove_if(items, is_unwanted).begin(), items.end());
}

}  // namespace

OnnxDocument::OnnxDocument(const std::string& path) {
  const Bytes file = map_file(path);
  if (!model_.ParseFromArray(file.view.data(), static_cast<int>(file.view.size()))) {
    fail("{}: has changed on disk since it was opened. Open it again.", path);
  }
  from_onnx::TensorReader reader(path);
  std::uintmax_t bytes = file.view.size();
  const auto take_in = [&](onnx::TensorProto& tensor) {
    if (tensor.data_location() != onnx::TensorProto::EXTERNAL) return;
    const from_onnx::OnnxTensor content = reader.read(tensor);
    require_one_file(bytes += content.tensor.storage.view.size(), path);
    tensor = content.as_proto(std::string(tensor.name()));
  };
  onnx::GraphProto& graph = *model_.mutable_graph();
  for (onnx::TensorProto& tensor : *graph.mutable_initializer()) {
    take_in(tensor);
    initializer_types_.emplace(tensor.name(), tensor.data_type());
    names_.insert(tensor.name());
  }
  for (int at = 0; at < graph.node_size(); ++at) {
    onnx::NodeProto& each = *graph.mutable_node(at);
    from_onnx::for_each_tensor(each, take_in);
    if (each.output_size() > 0) positions_.emplace(each.output(0), at);
    names_.insert(each.output().begin(), each.output().end());
  }
  used_before_ = used_names();
}

std::int64_t OnnxDocument::opset() const {
  const auto standard =
      std::ranges::find(model_.opset_import(), std::string(), &onnx::OperatorSetIdProto::domain);
  return standard == model_.opset_import().end() ? 0 : standard->version();
}

const onnx::NodeProto* OnnxDocument::find(const std::string& name) const {
  const auto found = positions_.find(name);
  return found == positions_.end() ? nullptr : &model_.graph().node(found->second);
}

onnx::NodeProto& OnnxDocument::node(const std::string& name) {
  return *model_.mutable_graph()->mutable_node(positions_.at(name));
}

int OnnxDocument::element_type(const std::string& name) const {
  const auto found = initializer_types_.find(name);
  return found == initializer_types_.end() ? 0 : found->second;
}

std::string OnnxDocument::unused_name(const std::string& stem) {
  std::string name = stem + "_repaired";
  for (int number = 2; !names_.insert(name).second; ++number) {
    name = fmt::format("{}_repaired_{}", stem, number);
  }
  return name;
}

std::string OnnxDocument::add_initializer(const std::string& stem, const at::Tensor& values,
                                          int element_type) {
  onnx::TensorProto& tensor = *model_.mutable_graph()->add_initializer();
  tensor.set_name(unused_name(stem));
  tensor.set_data_type(element_type);
  tensor.mutable_dims()->Add(values.sizes().begin(), values.sizes().end());
  const at::Tensor dense =
      (packed_bits(element_type) == 4 ? packed_in_pairs(values.flatten())
                                      : values.to(scalar_type(dtype_of_onnx(element_type))))
          .contiguous();
  tensor.set_raw_data(
      std::string(static_cast<const char*>(dense.const_data_ptr()), dense.nbytes()));
  return tensor.name();
}

std::string OnnxDocument::add_node(const std::string& before, const std::string& op_type,
                                   const std::vector<std::string>& inputs) {
  onnx::NodeProto& added = inserted_.emplace(positions_.at(before), onnx::NodeProto())->second;
  added.set_op_type(op_type);
  added.mutable_input()->Add(inputs.begin(), inputs.end());
  added.add_output(unused_name(inputs[0] + '_' + op_type));
  added.set_name(added.output(0));
  *added.mutable_metadata_props() = node(before).metadata_props();
  return added.output(0);
}

void OnnxDocument::retarget(const std::string& name, const std::string& op_type,
                            const std::vector<std::string>& inputs) {
  onnx::NodeProto& own = node(name);
  own.set_op_type(op_type);
  own.clear_domain();
  own.clear_attribute();
  own.mutable_input()->Assign(inputs.begin(), inputs.end());
}

void OnnxDocument::make_contributed(const std::string& name) {
  node(name).set_domain(contributed_domain);
  node(name).clear_attribute();
  if (std::ranges::count(model_.opset_import(), std::string(contributed_domain),
                         &onnx::OperatorSetIdProto::domain) > 0) {
    return;
  }
  onnx::OperatorSetIdProto& import = *model_.add_opset_import();
  import.set_domain(contributed_domain);
  import.set_version(1);
}

// The node stays as an Identity for as long as an output or a subgraph reads it.
void OnnxDocument::bypass(const std::string& name, const std::string& instead) {
  retarget(name, "Identity", {instead});
  redirected_[name] = instead;
}

void OnnxDocument::replace_everywhere(const std::string& name, const std::string& instead) {
  for (onnx::NodeProto& each : *model_.mutable_graph()->mutable_node()) {
    if (std::ranges::count(each.input(), name) == 0) continue;
    std::ranges::replace(*each.mutable_input(), name, instead);
    forget_type(each.output(0));
  }
}

// What the outputs need, and what the nodes need that were unused already.
std::set<std::string> OnnxDocument::used_names() const {
  std::set<std::string> used;
  for (const onnx::ValueInfoProto& output : model_.graph().output()) used.insert(output.name());
  for (const onnx::NodeProto& each : std::views::reverse(model_.graph().node())) {
    const auto is_kept = [&](const std::string& name) {
      return !name.empty() && used.contains(name);
    };
    const auto was_used = [&](const std::string& name) { return used_before_.contains(name); };
    if (std::ranges::any_of(each.output(), is_kept) ||
        (!used_before_.empty() && std::ranges::none_of(each.output(), was_used))) {
      add_read_names(each, used);
    }
  }
  return used;
}

std::string OnnxDocument::finish() {
  onnx::GraphProto& graph = *model_.mutable_graph();
  google::protobuf::RepeatedPtrField<onnx::NodeProto> nodes;
  for (int at = 0; at < graph.node_size(); ++at) {
    const auto [first, last] = inserted_.equal_range(at);
    for (auto added = first; added != last; ++added) *nodes.Add() = std::move(added->second);
    *nodes.Add() = std::move(*graph.mutable_node(at));
  }
  for (onnx::NodeProto& each : nodes) {
    for (std::string& input : *each.mutable_input()) {
      while (redirected_.contains(input)) input = redirected_.at(input);
    }
  }
  graph.mutable_node()->Swap(&nodes);
  const std::set<std::string> used = used_names();
  const auto is_dropped = [&](const std::string& name) {
    return used_before_.contains(name) && !used.contains(name);
  };
  erase_items(*graph.mutable_node(), [&](const onnx::NodeProto& each) {
    return std::ranges::any_of(each.output(), is_dropped) &&
           std::ranges::none_of(each.output(),
                                [&](const std::string& name) { return used.contains(name); });
  });
  erase_items(*graph.mutable_initializer(),
              [&](const auto& each) { return is_dropped(each.name()); });
  erase_items(*graph.mutable_input(), [&](const auto& each) {
    return is_dropped(each.name()) && element_type(each.name()) != 0;
  });
  erase_items(*graph.mutable_value_info(), [&](const auto& each) {
    return is_dropped(each.name()) || retyped_.contains(each.name());
  });
  require_one_file(model_.ByteSizeLong(), "The repaired model");
  return model_.SerializeAsString();
}

void set_attribute(onnx::NodeProto& node, const std::string& name, std::int64_t value) {
  const auto found =
      std::ranges::find(*node.mutable_attribute(), name, &onnx::AttributeProto::name);
  onnx::AttributeProto& attribute =
      found == node.mutable_attribute()->end() ? *node.add_attribute() : *found;
  attribute.set_name(name);
  attribute.set_type(onnx::AttributeProto::INT);
  attribute.set_i(value);
}

at::Tensor packed_in_pairs(const at::Tensor& values) {
  const at::Tensor halves =
      at::constant_pad_nd(values.to(at::kShort).bitwise_and(15), {0, values.size(-1) % 2})
          .unflatten(-1, {-1, 2});
  return halves.select(-1, 0).add(halves.select(-1, 1), 16).to(at::kByte);
}

}  // namespace twinlens
