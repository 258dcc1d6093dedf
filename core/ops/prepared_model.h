// A model with everything that matching needs, as plain values.
#pragma once

#include <unordered_map>
#include <vector>

#include "core/graph/model.h"
#include "core/ops/quantizers.h"

namespace twinlens {

// A few elements from each of a few output channels of a weight, dequantized. Two weights of one
// shape are sampled at the same places.
struct Fingerprint {
  std::string shape;  // Of the whole weight.
  std::size_t columns = 0;
  std::vector<float> elements;  // Channel after channel.
  // What the batch norm that follows would multiply each of those channels by, if it were folded.
  std::vector<float> fold_gains;
  // What the layer's scaler multiplies each of those columns' inputs by.
  std::vector<float> input_gains;
};

// How a layer's main weight is kept in the file.
struct Encoding {
  ValueId levels = none;  // The largest stored tensor behind it.
  bool is_bare = false;   // The operator takes the levels as they are, and its result is scaled.
  ValueId scale = none;
  ValueId zero_point = none;  // Known only for bare levels.
};

struct PreparedModel {
  Model model;
  std::vector<Quantizer> quantizers;
  std::unordered_map<NodeId, Fingerprint> fingerprints;
  // For a convolution or linear layer, the batch norm that could be folded into it.
  std::unordered_map<NodeId, NodeId> foldable_norms;
  // For a linear layer, the operator just before it that multiplies each feature by a constant.
  // SmoothQuant moves a factor between the two.
  std::unordered_map<NodeId, NodeId> scalers;
  std::unordered_map<NodeId, Encoding> encodings;  // For each operator with a main weight.
  std::vector<NodeId> unrunnable;

  const Graph& graph() const { return model.graph; }
};

}  // namespace twinlens
