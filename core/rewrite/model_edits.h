// Changes to a quantized model's file, in terms that every format shares.
#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <optional>

#include "core/graph/graph.h"
#include "core/graph/quantization.h"
#include "core/results/change.h"

namespace twinlens {

// How a file stores a layer's weight, and which other ways it could.
struct WeightFormat {
  double lowest_level = 0;
  double highest_level = 0;
  std::optional<double> zero_point;  // Present if it is fixed, as for symmetric weights.
  bool is_per_tensor = false;
  std::int64_t group = 0;  // How many inputs share a scale; 0 for a whole output channel.
  bool allows_negative_scales = false;
  c10::ScalarType scale_type = c10::kFloat;

  bool can_be_per_channel = false;
  bool can_be_raised = false;  // To 8 bits.
  bool can_be_float = false;
  bool has_bias = false;  // The layer takes a bias that can be replaced.

  // The same format in 8 bits.
  WeightFormat raised() const;
  // Narrows the levels to those in use, and fixes the zero point if the stored ones are symmetric.
  // `zero_points` may be undefined.
  void follow(const at::Tensor& levels, const at::Tensor& zero_points);
};

// A layer's new weight, with its output channels first.
struct NewWeight {
  WeightFormat format;
  at::Tensor steps;  // Each level's distance from the lowest one, as a byte.
  // A row for each output channel, or one for the tensor, and a column for each group.
  at::Tensor scales;
  at::Tensor zero_points;
  at::Tensor floats;            // For a weight in float, in place of all the above.
  bool is_compensated = false;  // It was rounded with its errors compensated.

  bool is_float() const { return floats.defined(); }
  at::Tensor levels() const;
  at::Tensor dequantized() const;
  // Multiplies each output channel's scale by its factor, or the only scale by the largest factor,
  // and rounds the weight again. It must have no groups.
  void coarsen(const at::Tensor& factors);
};

// What becomes of an activation's quantizer.
struct NewQuantizer {
  std::optional<Grid> grid;  // More than 256 levels are stored in 16 bits.
  bool is_removed = false;
  bool spares_float_readers = false;  // They read the tensor as it was before this quantizer.
  at::Tensor factors;  // If defined, they multiply the tensor first, and are shaped to broadcast.
  // The ReLU or clamp that the file leaves to this quantizer's range. It must outlast a removal.
  std::optional<ValueRange> bounds;
};

// All changes to one candidate.
struct ModelEdits {
  std::map<std::size_t, NewQuantizer> quantizers;  // By index into the candidate's.
  std::map<NodeId, NewWeight> weights;             // By layer.
  std::map<NodeId, at::Tensor> biases;
};

// Whether the grid needs 16 bits.
inline bool is_wide(const Grid& grid) { return grid.highest_level - grid.lowest_level > 255; }

}  // namespace twinlens
