// Finds the quantizers of activations, whichever operators spell them.
#pragma once

#include <optional>
#include <vector>

#include "core/graph/graph.h"

namespace twinlens {

struct Quantizer {
  std::vector<NodeId> nodes;  // In order.
  ValueId input = none;
  std::vector<ValueId> outputs;  // Dequantized. One quantize may feed several dequantizes.
  DType dtype = DType::Unknown;
  bool is_dynamic = false;  // Its scale comes from the sample.

  // For one fixed scale over the whole tensor.
  struct Grid {
    double scale = 1;
    double zero_point = 0;
    double lowest_level = 0;
    double highest_level = 0;
  };
  std::optional<Grid> grid;
};

// Gives their nodes the role Quantizer. Call it after `assign_roles`.
std::vector<Quantizer> find_quantizers(Graph& graph);

}  // namespace twinlens
