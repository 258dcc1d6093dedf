// Follows the padded tokens of a sample from its attention mask through the reference's operators.
#pragma once

#include <map>
#include <unordered_map>

#include <span>
#include "core/analysis/padding.h"
#include "core/runtime/interpreter.h"

namespace twinlens {

// Sizes cannot tell where the tokens are: a head may be as wide as a text is long. So an operator
// that moves or sums elements is run again, on tensors that hold 1 for a token and 0 for padding,
// and its result is padding wherever that gives 0. Other operators keep their operands' places.
class PaddingTracker {
 public:
  // The model must outlive this.
  explicit PaddingTracker(const Model& model);

  // Begins a sample.
  void start(const Sample& sample);

  // Call it with each tensor that `run` produces, from its hook.
  Padding follow(ValueId value, const at::Tensor& tensor, Interpreter& run);

  // The padding of an output of the model, once the run has ended.
  Padding of(ValueId value) const;

 private:
  using Sizes = std::vector<std::int64_t>;
  using Given = std::vector<std::pair<ValueId, at::Tensor>>;

  // A tensor that holds padding.
  struct Tracked {
    Padding padding;
    Sizes sizes;
    c10::ScalarType type = at::kFloat;
  };

  void seed(const Sample& sample, std::string_view prefix);
  void keep(ValueId value, Padding padding, const at::Tensor& tensor);
  const Tracked* tracked(ValueId value) const;
  void gather(NodeId id, std::vector<NodeId>& nodes, std::vector<ValueId>& operands) const;
  bool is_overwritten(const Node& node) const;
  at::Tensor place_in(ValueId value, at::IntArrayRef sizes, const std::vector<NodeId>& nodes,
                      const std::vector<ValueId>& operands, Interpreter& run) const;
  at::Tensor run_on_indicators(ValueId value, const std::vector<NodeId>& nodes,
                               std::span<const ValueId> data, Interpreter& run) const;
  at::Tensor united(std::span<const ValueId> operands, at::IntArrayRef sizes) const;

  const Model* model_;
  Readers readers_;
  std::unordered_map<ValueId, Padding> inputs_;
  std::unordered_map<ValueId, Tracked> tracked_;
  std::multimap<NodeId, ValueId> last_reads_;
  std::vector<bool> writes_padding_;  // By node.
};

}  // namespace twinlens
