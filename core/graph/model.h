// A graph with its weights and its calling convention: what any reader makes of a file.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "core/graph/graph.h"
#include "core/graph/stored_tensor.h"

namespace twinlens {

// One flattened argument of a forward call. Monostate is None.
using Leaf = std::variant<std::monostate, StoredTensor, bool, std::int64_t, double, std::string>;

// A leaf for each of `Graph::inputs`.
using Sample = std::vector<Leaf>;

// One leaf of forward's arguments.
struct Slot {
  std::size_t position = 0;  // Of the argument that holds it.
  // That argument's name, then the keys and indices that lead down to the leaf.
  std::vector<std::string> path;
  ValueId value = none;
  Leaf fixed;  // Where `value` is none: the constant that the export built into the graph.

  std::optional<Leaf> fallback;  // For a sample that leaves it out.

  std::string name() const;
};

struct SizeRange {
  std::int64_t low = 0;
  std::optional<std::int64_t> high;
};

struct Model {
  std::string path;
  std::string format;  // For people: "torch.export, PyTorch 2.14.1".
  Graph graph;
  std::unordered_map<ValueId, StoredTensor> state;
  std::vector<Slot> input_slots;
  // In a functional graph: each input or buffer that it changes, and the value that is to replace
  // it.
  std::vector<std::pair<ValueId, ValueId>> write_backs;
  std::map<std::string, SizeRange> size_ranges;
  DType float_type = DType::Float32;  // For floating inputs that declare no type.
  bool uses_quantized_engine = false;
  std::vector<std::string> warnings;
  Bytes example_inputs;  // A torch.save of (args, kwargs), or empty.

  // Gives the value the tensor's type.
  ValueId add_stored(Value value, StoredTensor tensor);
};

// For each input of `to`, the position of the same input in `from`, or `none`. Names decide where
// both models use the same ones, since keyword arguments are flattened in call order.
std::vector<std::size_t> corresponding_inputs(const Graph& from, const Graph& to);

}  // namespace twinlens
