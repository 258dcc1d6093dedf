// Reads the tensors that an ONNX file stores, inside itself or in data files beside it.
#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "core/graph/graph.h"
#include "core/graph/stored_tensor.h"

namespace twinlens::from_onnx {

// A stored tensor. Where its elements have fewer than 8 bits, `tensor` holds the packed bytes.
struct OnnxTensor {
  StoredTensor tensor;
  int element_type = 0;
  std::vector<std::int64_t> shape;

  // A copy that holds its data itself.
  onnx::TensorProto as_proto(const std::string& name) const;
};

using StoredTensors = std::map<std::string, OnnxTensor, std::less<>>;

// Reads the tensors of one model, and maps each of its data files once.
class TensorReader {
 public:
  explicit TensorReader(std::filesystem::path model) : model_(std::move(model)) {}

  // Throws Damaged if the data does not fit the shape, and Error for a data file that is missing,
  // too short or outside the model's folder.
  OnnxTensor read(const onnx::TensorProto& proto);
  // The same, but moves the data out of `proto` and does not copy it.
  OnnxTensor take(onnx::TensorProto& proto);

  std::vector<std::string> data_files() const;

 private:
  Bytes external_data(const onnx::TensorProto& proto);
  const Bytes& data_file(const std::string& location);

  std::filesystem::path model_;
  std::map<std::filesystem::path, Bytes> files_;
};

// Calls `visit` with each tensor in the node's attributes and subgraphs.
void for_each_tensor(onnx::NodeProto& node, const std::function<void(onnx::TensorProto&)>& visit);

// The shortest decimal that rounds to this float: 0.1, and not 0.10000000149.
double as_typed(float number);

// A tensor of one number, or a short vector of integers, as a literal. Absent for any other tensor.
std::optional<Argument> as_literal(const StoredTensor& tensor);

}  // namespace twinlens::from_onnx
