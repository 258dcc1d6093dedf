// A .pt2 archive that is being edited: its graph as JSON, and its stored tensors.
#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <unordered_map>

#include "core/graph/stored_tensor.h"

namespace twinlens {

// Nodes are named by their first result. A copy is edited, and the original stays as it is.
class Pt2Document {
 public:
  using Json = nlohmann::json;

  // Throws Error for an archive from before PyTorch 2.9, whose weights are one pickle.
  explicit Pt2Document(const std::string& path);

  // Arguments as the JSON spells them.
  static Json tensor_argument(const std::string& name) { return {{"as_tensor", {{"name", name}}}}; }
  static Json type_argument(c10::ScalarType type);

  // Whether the node is in the main graph.
  bool has_node(const std::string& name) const { return positions_.contains(name); }
  // Whether `overwrite` can reach the tensor with this key in the state dict.
  bool has_stored(const std::string& key) const;

  Json& node(const std::string& name) { return graph()["nodes"][positions_.at(name)]; }
  // Sets an argument of the node, or appends it.
  void set_argument(const std::string& node_name, const char* name, const Json& argument);
  void set_type(const std::string& value, c10::ScalarType type);
  // Makes the node call another operator.
  void retarget(const std::string& name, const char* target,
                const std::vector<std::pair<const char*, Json>>& arguments);
  // Adds `value` times `factors` just before the node, and returns the product's name.
  std::string add_product(const std::string& before, const std::string& value,
                          const at::Tensor& factors);
  void remove(const std::string& name) { removed_.insert(positions_.at(name)); }
  // Lets every node that reads `name` read `instead`.
  void redirect(const std::string& name, const std::string& instead) {
    redirected_[name] = instead;
  }

  // Adds a buffer on the device of the value `beside`, and returns its name in the graph.
  std::string add_buffer(const at::Tensor& tensor, const std::string& beside);
  // Gives a stored tensor, or an attribute of a stored subclass, new values of the same shape.
  void overwrite(const std::string& key, const at::Tensor& values);
  // Makes the subclass that holds this attribute say that its levels have 8 bits.
  void widen_subclass(const std::string& key);

  // The content of the edited archive. The document cannot be used after this.
  std::string finish();

 private:
  // The entries of a zip archive, in order.
  using Entries = std::vector<std::pair<std::string, Bytes>>;

  static Entries unzipped(const Bytes& archive);
  static std::string zipped(const Entries& entries);
  Json& graph() { return program_["graph_module"]["graph"]; }
  Bytes& entry(const std::string& name);
  std::string weight_file(const std::string& key) const;
  void redirect_within(Json& argument) const;

  Entries entries_;
  std::string root_;
  Json program_;
  Json weights_;
  std::unordered_map<std::string, std::size_t> positions_;
  std::multimap<std::size_t, Json> inserted_;
  std::set<std::size_t> removed_;
  std::map<std::string, std::string> redirected_;
  std::map<std::string, Entries> subclasses_;  // The edited ones, by the name of their entry.
};

}  // namespace twinlens
