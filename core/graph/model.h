// A graph with its weights and its input signature: what the reader of every file format returns.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "core/graph/graph.h"
#include "core/graph/stored_tensor.h"

namespace twinlens {

// One leaf of forward's arguments once tuples, lists and dicts are flattened, as in PyTorch's
// pytrees: a tensor or a plain value. Monostate is Python's None.
using Leaf = std::variant<std::monostate, StoredTensor, bool, std::int64_t, double, std::string>;

// The inputs for one run of a model: a leaf for each of `Graph::inputs`, in that order.
using Sample = std::vector<Leaf>;

// Describes where one leaf sits in forward's arguments, and which graph input receives it.
struct InputSlot {
  std::size_t position = 0;  // The position of the argument that contains the leaf.
  // That argument's name, then the keys and indices that lead down to the leaf.
  std::vector<std::string> path;
  ValueId value = none;  // The graph input, or `none` if the export made the leaf a constant.
  Leaf fixed;            // That constant, if `value` is `none`.

  std::optional<Leaf> default_value;  // Used if a sample omits the leaf.

  // The same as `path`, but with each field of a named tuple given by its index. Empty unless the
  // leaf is inside a named tuple.
  std::vector<std::string> index_path;

  // The path as messages show it, such as "batch[ids]".
  std::string name() const;
};

// The inclusive range of sizes that a dynamic dimension accepts.
struct SizeRange {
  std::int64_t low = 0;
  std::optional<std::int64_t> high;  // Absent if there is no upper bound.
};

// A condition on the inputs that an export assumed, for example to choose a branch of the model's
// Python code. The graph is wrong for a sample that breaks it.
struct InputGuard {
  std::string text;  // For display: "x.size()[0]*x.size()[1] <= 64".
  // Evaluates the guard on a sample whose types and numbers of axes fit the model.
  std::function<bool(const Sample&)> holds;
};

// Everything that was read from one model file.
struct Model {
  std::string path;
  std::string format;  // For display only: "torch.export, PyTorch 2.14.1".
  bool is_onnx = false;
  bool is_torchscript = false;
  std::vector<std::string> data_files;  // Other files that hold its weights.
  Graph graph;
  std::unordered_map<ValueId, StoredTensor> state;  // The data of each stored value.
  std::vector<InputSlot> input_slots;  // One for each leaf of forward's arguments, in order.
  std::map<std::string, SizeRange> size_ranges;  // By `Dim::symbol`.
  std::vector<InputGuard> guards;
  // For each input whose memory layout the file records, its axes from the outermost in memory to
  // the innermost: {0, 2, 3, 1} for channels last. The graph's views may only work on that layout.
  std::map<ValueId, std::vector<std::int64_t>> input_axis_orders;
  DType float_type = DType::Float32;  // The type for floating-point inputs that declare none.
  // If it is known, the model is simulated in this 16-bit float type. See runtime/narrowing.h.
  DType narrow_type = DType::Unknown;
  bool uses_quantized_engine = false;  // The model has weights packed for a quantized engine.
  std::vector<std::string> warnings;   // Shown to the user after the file's name.
  Bytes example_inputs;                // A torch.save of (args, kwargs), or empty.

  // Adds a parameter, buffer or constant to the graph and its data to `state`. The value takes the
  // tensor's element type and shape.
  ValueId add_stored(Value value, StoredTensor tensor);

  // Adds one leaf of what `forward` returns to the graph's outputs, if it is a tensor or a number.
  void add_output(const Argument& returned, std::string name);

  // The number in a stored tensor that tracing made only to hold it, or that freezing made of a
  // 64-bit scalar. Absent for any other value, and for `none`.
  std::optional<std::variant<std::int64_t, double>> wrapped_number(ValueId value) const;
};

// For each input of `to`, the position of the same input in `from`, or `none`. Inputs are matched
// by name if `from` has all the names of `to`, since two exports may order keyword arguments
// differently. Otherwise they are matched by position.
std::vector<std::size_t> corresponding_inputs(const Graph& from, const Graph& to);

}  // namespace twinlens
