// One model as the results describe it: its nodes and its quantizers, with no weights.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/index.h"
#include "core/graph/operator_info.h"
#include "core/graph/quantization.h"
#include "core/graph/setting.h"
#include "core/graph/types.h"
#include "core/results/deployment.h"

namespace twinlens {

// A node's result, or a stored tensor.
struct TensorInfo {
  std::string name;
  std::optional<TensorType> type;  // Absent for a value that is not a tensor.

  // Unknown for a value that is not a tensor, or whose file does not give its type.
  DType dtype() const { return type ? type->dtype : DType::Unknown; }
  // The size of its elements together; 0 unless its type and all its sizes are known.
  std::uint64_t bytes() const;
};

// One result of one node.
struct PortInfo {
  std::size_t node = none;
  std::size_t result = 0;
};

// What a node is there for. An auxiliary node computes a shape or asserts something.
enum class NodeKind : std::uint8_t { Operator, Quantizer, Auxiliary };

// One node of a model's graph. Model inputs are nodes too.
struct NodeInfo {
  std::string name;
  std::string op;         // As the file spells it: "aten::add_.Tensor".
  std::string canonical;  // One name for every spelling of the operator: "aten::add".
  Metatype metatype = Metatype::Unknown;
  NodeKind kind = NodeKind::Operator;
  std::string module;  // The innermost module's path.
  std::string scope;   // Inside a branch or a loop: the module path with those put in.
  std::string source;  // "file.py:12"
  std::string source_code;
  std::vector<Setting> settings;    // The arguments that are not tensors.
  std::vector<TensorInfo> weights;  // As they are stored, the main one first.
  std::vector<PortInfo> inputs;
  std::vector<TensorInfo> results;
};

// One place where a model rounds an activation, a weight or a bias.
struct QuantizerInfo {
  std::string name;  // Its rounding node's name, or its operator's with ".weight" or ".bias".
  QuantizerKind kind = QuantizerKind::QuantizeDequantize;
  std::vector<std::size_t> nodes;  // In order. Without nodes of its own: the operator.
  DType dtype = DType::Unknown;    // Of its levels; Unknown for a fake quantizer.
  bool is_dynamic = false;         // Its scale is computed from each sample.
  Granularity granularity = Granularity::Unknown;
  std::optional<Grid> grid;              // Where it has one fixed scale.
  std::optional<GridMismatch> mismatch;  // Where its levels are dequantized on another grid.
  std::optional<std::uint64_t> levels;   // How many values it can give.
  // If it shares its grid with its neighbours: the index of the first quantizer of that group.
  std::optional<std::size_t> group;

  // Whether its nodes do nothing but quantize.
  bool has_own_nodes() const { return twinlens::has_own_nodes(kind); }
  bool is_weight() const { return kind == QuantizerKind::Weight; }
  bool is_bias() const { return kind == QuantizerKind::Bias; }
  // The bits that a level needs, which may be fewer than `dtype` has: int4 is kept in int8.
  std::optional<int> bits() const;
};

// Whether two quantizers round alike, whichever operators spell them.
bool round_alike(const QuantizerInfo& a, const QuantizerInfo& b);

// A model's graph, without its weight decoding and its dead code.
struct ModelInfo {
  std::string path;
  std::string name;    // The name that the user gave it, if any.
  std::string format;  // For people: "torch.export, PyTorch 2.14.1".
  // Of the stored tensors that the graph uses. Levels of 4 bits or fewer count as packed.
  std::uint64_t weight_bytes = 0;
  std::vector<NodeInfo> nodes;
  std::vector<PortInfo> outputs;  // With no node where the output is a stored tensor.
  std::vector<QuantizerInfo> quantizers;
  std::map<std::string, std::string, std::less<>> module_classes;  // By module path.
  std::vector<std::size_t> unrunnable;   // The nodes whose operator cannot be run.
  std::optional<Deployment> deployment;  // Absent if the model runs as its file defines it.
};

// Whether another program computed the model's results.
inline bool is_device(const ModelInfo& model) {
  return model.deployment && model.deployment->is_device();
}

// Whether the model runs in a simulated 16-bit type.
inline bool is_simulated(const ModelInfo& model) { return model.deployment && !is_device(model); }

// What kind of file the model came from. A report stores only `format`, which begins with that.
inline bool is_onnx(const ModelInfo& model) { return model.format.starts_with("ONNX"); }
inline bool is_torchscript(const ModelInfo& model) {
  return model.format.starts_with("TorchScript");
}

// "layer1.0/add", or "add" for a node in no module.
std::string qualified_name(const NodeInfo& node);

// Tensor types by the name of their value.
using TypesByName = std::map<std::string, TensorType, std::less<>>;

// Gives the nodes' results the types that a run has seen for them.
void add_types(ModelInfo& model, const TypesByName& types);

// One setting of two operators.
struct SettingRow {
  std::string name;
  Sides<std::optional<SettingValue>> values;  // Absent on a side that lacks the setting.
  bool differs = false;                       // In a way that can change the result.
};

// The settings of two operators, paired by name. Either operator may be null.
std::vector<SettingRow> settings_side_by_side(const Sides<const NodeInfo*>& nodes);

}  // namespace twinlens
