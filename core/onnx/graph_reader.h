// Turns one ONNX graph, or one subgraph, into nodes of the IR. Its members are defined in
// graph_reader.cpp, control_flow.cpp and integer_operators.cpp.
#pragma once

#include <onnx/onnx_pb.h>

#include <unordered_map>
#include <unordered_set>

#include "core/graph/model.h"
#include "core/graph/onnx_call.h"
#include "core/onnx/model_checks.h"
#include "core/onnx/onnx_operators.h"
#include "core/onnx/tensor_reader.h"

namespace twinlens::from_onnx {

// What the readers of one file's graphs share.
struct FileState {
  // What the reader knows about a value beyond what the IR holds.
  struct Facts {
    OneNodeModel::Input input;
    bool is_constant = false;
    bool is_blocked = false;  // Its channels are rearranged for one CPU's vector width.
  };

  Model& model;
  TensorReader& tensors;
  const Opsets& opsets;
  std::unordered_map<ValueId, Facts> facts;
  std::int64_t random_nodes = 0;
};

class GraphReader {
 public:
  GraphReader(const onnx::GraphProto& proto, FileState& file);

  // Reads the model's inputs, nodes and outputs. `stored` holds the graph's initializers.
  void read_main_graph(StoredTensors stored);

 private:
  // A node while it is being read.
  struct Draft {
    const onnx::NodeProto& proto;
    Node node;
    OnnxCall call;
    std::vector<std::string> slots;  // The name of the argument for each of the proto's inputs.
  };

  // graph_reader.cpp
  void read_nodes();
  Node named_node(const onnx::NodeProto& proto);
  void read_node(const onnx::NodeProto& proto);
  void read_constant(const onnx::NodeProto& proto);
  void name_slots(Draft& draft, const OnnxOperator* known) const;
  void describe(Draft& draft, const OnnxOperator* known);
  void read_operands(Draft& draft, const OnnxOperator* known);
  void declare_results(const onnx::NodeProto& proto, Node& node);
  ValueId add_value(const std::string& name);
  ValueId add_stored(const std::string& name, OnnxTensor stored, ValueKind kind);
  ValueId find(const std::string& name) const;
  ValueId value_named(const std::string& name) const;
  ValueId input_of(const onnx::NodeProto& proto, int index) const;
  bool is_constant(ValueId id) const { return id != none && file_.facts[id].is_constant; }
  std::optional<Argument> literal(ValueId id) const;
  // Adds a node that the file does not have, and returns its one result.
  ValueId add_helper(Node node, std::optional<TensorType> type);

  // control_flow.cpp
  void read_branch(const onnx::NodeProto& proto, Node node);
  void read_loop(const onnx::NodeProto& proto, Node node);
  ValueId add_loop_helper(const Node& loop, std::size_t region, std::string_view target,
                          std::vector<NamedArgument> arguments, std::optional<TensorType> type);
  std::vector<ValueId> inline_graph(const onnx::GraphProto& proto,
                                    const std::vector<ValueId>& operands, const Node& parent,
                                    std::string_view arm, std::size_t region);

  // integer_operators.cpp
  void describe_levels(Draft& draft, const OnnxOperator* known);
  void describe_quantizer(Draft& draft);
  void describe_integer_operator(Draft& draft, const OnnxOperator& known);
  void describe_integer_table(Draft& draft);
  bool add_scales_of_sums(Draft& draft, const std::vector<std::string>& operands);
  std::vector<ValueId> factors_after(const std::string& result) const;
  bool decode_operand(Draft& draft, const std::string& operand);
  std::optional<Node> decoder_for(const Draft& draft, const std::string& operand, ValueId scale,
                                  Shape& shape);
  std::optional<Grid> grid_of(ValueId scale, ValueId zero_point, DType dtype) const;
  void mark_as_levels(Draft& draft, OnnxCall::Result result);

  const onnx::GraphProto& proto_;
  FileState& file_;
  Graph& graph_;
  const GraphReader* outer_ = nullptr;
  const Node* parent_ = nullptr;  // The branch or loop that this graph belongs to.
  std::string scope_;
  std::size_t region_ = none;
  std::unordered_map<std::string, ValueId> values_;
  std::unordered_map<std::string_view, const onnx::TypeProto*> types_;
  std::unordered_multimap<std::string_view, const onnx::NodeProto*> readers_;
  std::unordered_map<std::string_view, const onnx::NodeProto*> producers_;
  std::unordered_map<std::string_view, int> name_counts_;
  std::unordered_set<std::string_view> outputs_;
};

}  // namespace twinlens::from_onnx
