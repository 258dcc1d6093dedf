// An ONNX file that is being edited.
#pragma once

#include <ATen/core/Tensor.h>
#include <onnx/onnx_pb.h>

#include <map>
#include <set>
#include <string>
#include <unordered_map>

namespace twinlens {

// Nodes are named by their first output. A copy is edited, and the original stays as it is.
class OnnxDocument {
 public:
  // Takes any external data in. Throws Error if the whole is then too large for one file.
  explicit OnnxDocument(const std::string& path);

  std::int64_t opset() const;
  // The node of the main graph, or null.
  const onnx::NodeProto* find(const std::string& name) const;
  onnx::NodeProto& node(const std::string& name);
  // ONNX's number for an initializer's element type; 0 if there is no such initializer.
  int element_type(const std::string& name) const;

  // Adds an initializer with a name like `stem`, and returns that name. The values are cast to
  // `element_type`, and packed if that has 4 bits.
  std::string add_initializer(const std::string& stem, const at::Tensor& values, int element_type);
  // Adds a node just before another, and returns the name of its output.
  std::string add_node(const std::string& before, const std::string& op_type,
                       const std::vector<std::string>& inputs);
  // Makes the node another standard operator, with no attributes.
  void retarget(const std::string& name, const std::string& op_type,
                const std::vector<std::string>& inputs);
  // Moves the node to ONNX Runtime's own domain.
  void make_contributed(const std::string& name);
  // Lets whatever reads the node's output read `instead`.
  void bypass(const std::string& name, const std::string& instead);
  // Lets every node that reads one initializer read another, which may have another shape.
  void replace_everywhere(const std::string& name, const std::string& instead);
  // Drops what the file says of a tensor's type and shape.
  void forget_type(const std::string& name) { retyped_.insert(name); }

  // The content of the edited file, without what the edits have left unused. The document cannot be
  // used after this.
  std::string finish();

 private:
  std::string unused_name(const std::string& stem);
  std::set<std::string> used_names() const;

  onnx::ModelProto model_;
  std::unordered_map<std::string, int> positions_;
  std::unordered_map<std::string, int> initializer_types_;
  std::set<std::string> names_;
  std::set<std::string> used_before_;
  std::multimap<int, onnx::NodeProto> inserted_;
  std::map<std::string, std::string> redirected_;
  std::set<std::string> retyped_;
};

// Sets an integer attribute of the node, or adds it.
void set_attribute(onnx::NodeProto& node, const std::string& name, std::int64_t value);

// Packs values of 4 bits in pairs along the last axis, the first in the low half of its byte.
at::Tensor packed_in_pairs(const at::Tensor& values);

}  // namespace twinlens
