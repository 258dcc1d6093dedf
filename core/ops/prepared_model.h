// A model with everything that matching needs, as plain values.
#pragma once

#include <unordered_map>
#include <vector>

#include "core/graph/model.h"
#include "core/ops/quantizers.h"

namespace twinlens {

// A few elements from each of a few output channels of a weight, dequantized, by which the matcher
// recognises a layer. Two weights of one shape are sampled at the same places.
struct Fingerprint {
  std::vector<std::int64_t>
      shape;                    // The sizes of the whole weight, with the output channels first.
  std::size_t columns = 0;      // How many elements were taken from each channel.
  std::vector<float> elements;  // Channel after channel.
  // For each sampled channel, the factor that folding the layer's batch norm would multiply it by.
  // Empty if the layer has no foldable batch norm.
  std::vector<float> fold_gains;
  // For each sampled column, the factor that the layer's scaler multiplies that input feature by.
  // Empty if the layer has no scaler.
  std::vector<float> input_gains;
};

// How a layer's main weight is stored in the file.
struct Encoding {
  ValueId levels = none;  // The largest stored tensor that the weight is decoded from.
  // The operator takes the integer levels unscaled, and its result is multiplied by the scale.
  bool takes_raw_levels = false;
  ValueId scale = none;  // The scale of a quantized weight, if one was found.
  ValueId zero_point =
      none;  // The stored zero point; sought only if the operator takes raw levels.
  // Where the file spends a byte on each level of 4 bits or fewer: those bits. Otherwise 0.
  int unpacked_bits = 0;
};

// A model after `prepare`. Its nodes have their roles, operator information and named arguments.
struct PreparedModel {
  Model model;
  std::vector<Quantizer> quantizers;  // Those of activations, then of weights and biases.
  std::unordered_map<NodeId, Fingerprint> fingerprints;  // By the operator that takes the weight.
  // For a convolution or linear layer, the batch norm that could be folded into it.
  std::unordered_map<NodeId, NodeId> foldable_norms;
  // For a convolution or linear layer, its scaler: the operator just before the layer that
  // multiplies each input feature by a constant. SmoothQuant moves a factor between the scaler and
  // the layer's weight.
  std::unordered_map<NodeId, NodeId> scalers;
  std::unordered_map<NodeId, Encoding> encodings;    // For each operator with a main weight.
  std::vector<NodeId> unrunnable;                    // The nodes that the interpreter cannot run.
  std::unordered_map<NodeId, std::string> refusals;  // Why ONNX Runtime cannot run some of them.

  const Graph& graph() const { return model.graph; }
};

}  // namespace twinlens
