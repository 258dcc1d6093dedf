// ONNX computes sizes with the same operators as tensors. This tells the two apart.
#pragma once

#include "core/graph/graph.h"

namespace twinlens::from_onnx {

// Sets `Node::is_size_arithmetic` for the nodes that compute only with sizes, or only for them.
void mark_size_arithmetic(Graph& graph);

}  // namespace twinlens::from_onnx
