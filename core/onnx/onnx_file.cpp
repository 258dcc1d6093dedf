#include "core/onnx/onnx_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/base/error.h"
#include "core/formats/mapped_file.h"
#include "core/onnx/graph_reader.h"
#include "core/onnx/model_checks.h"
#include "core/onnx/size_arithmetic.h"
#include "core/onnx/type_inference.h"

namespace twinlens {
namespace {

using namespace from_onnx;

// Shape inference reads the content of tensors up to this size, such as a reshape's shape.
constexpr std::size_t largest_inlined_bytes = 1024;

onnx::ModelProto parse(const Bytes& file) {
  if (file.view.size() > std::numeric_limits<int>::max()) {
    fail(
        "is larger than 2 GB, which no ONNX file can be. Save it with onnx.save(model, path, "
        "save_as_external_data=True).");
  }
  onnx::ModelProto proto;
  if (!proto.ParseFromArray(file.view.data(), static_cast<int>(file.view.size())) ||
      !proto.has_graph() || proto.opset_import().empty()) {
    fail<Damaged>("it is cut short, or is not an ONNX model");
  }
  drop_pages(file);
  return proto;
}

// Moves the main graph's initializers out of the graph. Small ones stay in it too, and large ones
// become inputs, so that the graph is cheap to copy and infer types on.
StoredTensors take_initializers(onnx::GraphProto& graph, TensorReader& reader) {
  StoredTensors stored;
  google::protobuf::RepeatedPtrField<onnx::TensorProto> small;
  for (onnx::TensorProto& tensor : *graph.mutable_initializer()) {
    stored.emplace(tensor.name(), reader.take(tensor));
  }
  auto& inputs = *graph.mutable_input();
  const auto weights = std::ranges::remove_if(
      inputs, [&](const auto& input) { return stored.contains(input.name()); });
  inputs.erase(weights.begin(), weights.end());
  for (const onnx::TensorProto& tensor : graph.initializer()) {
    const OnnxTensor& content = stored.at(tensor.name());
    if (content.tensor.storage.view.size() <= largest_inlined_bytes) {
      *small.Add() = content.as_proto(tensor.name());
      continue;
    }
    onnx::ValueInfoProto& input = *graph.add_input();
    input.set_name(tensor.name());
    onnx::TypeProto::Tensor& type = *input.mutable_type()->mutable_tensor_type();
    type.set_elem_type(content.element_type);
    for (const std::int64_t size : content.shape) {
      type.mutable_shape()->add_dim()->set_dim_value(size);
    }
  }
  graph.mutable_initializer()->Swap(&small);
  return stored;
}

std::string format_of(const onnx::ModelProto& proto, const Opsets& opsets) {
  std::string format = "ONNX";
  if (const auto opset = opsets.find(""); opset != opsets.end()) {
    format += fmt::format(", opset {}", opset->second);
  }
  if (!proto.producer_name().empty()) format += ", from " + proto.producer_name();
  return proto.producer_version().empty() ? format : format + ' ' + proto.producer_version();
}

}  // namespace

Model read_onnx(const Bytes& file, const std::filesystem::path& path, InferOnnxTypes infer_types) {
  onnx::ModelProto proto = parse(file);
  const Opsets opsets = checked_opsets(proto);
  inline_functions(proto);
  sort_and_check_nodes(*proto.mutable_graph(), opsets);

  Model model{.format = format_of(proto, opsets), .is_onnx = true};
  TensorReader tensors(path);
  StoredTensors stored = take_initializers(*proto.mutable_graph(), tensors);
  add_inferred_types(proto, infer_types);
  FileState state{model, tensors, opsets};
  GraphReader(proto.graph(), state).read_main_graph(std::move(stored));
  mark_size_arithmetic(model.graph);
  model.data_files = tensors.data_files();
  return model;
}

}  // namespace twinlens
