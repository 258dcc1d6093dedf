// What else changes when PyTorch's quantizers are told to leave some layers in float.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/ops/prepared_model.h"

namespace twinlens {

// The lowest value of a sigmoid, a tanh or a softmax, whose highest is 1. Absent for other nodes.
std::optional<double> fixed_range_low(const Node& node);

// Follows the results of the layers in float through pooling, reshapes, sums and activations.
class FloatReach {
 public:
  // `is_float` tells the operators that are kept in float, and `is_layer` those that belong to a
  // layer with quantized weights. The model must outlive this.
  FloatReach(const PreparedModel& model, const std::function<bool(NodeId)>& is_float,
             const std::function<bool(NodeId)>& is_layer);

  // In a model with int8 kernels: the operators without weights that take nothing but the results
  // of float layers. FX mode would still quantize them, and would even clip a sigmoid's input to
  // the range of its output, so they must go into float too.
  const std::vector<NodeId>& followers() const { return followers_; }

  // The indices of the quantizers around such operators, which PT2E would not insert.
  std::vector<std::size_t> quantizers_left_out(const Readers& readers) const;

 private:
  // The layers that a value comes from. Where two values meet, the later in this list holds.
  enum class Source : std::uint8_t { NoLayer, FloatLayers, OtherLayers };

  Source source_of(ValueId id) const;

  const PreparedModel* model_;
  std::vector<Source> sources_;  // By node.
  std::vector<NodeId> followers_;
};

}  // namespace twinlens
