// A text form of the IR, with a line for each input, stored value, node and output:
//
//   input %x: float32[1,3,8,8]
//   parameter %w: float32[4,3,1,1]
//   %y: float32[1,4,8,8] = aten::conv2d(input=%x, weight=%w, stride=[1, 1]) @stem.0
//   output %y
#pragma once

#include <string>
#include <string_view>

#include "core/graph/graph.h"

namespace twinlens {

// The word that declares a value of this kind. The only results that are declared are the inputs.
std::string_view declaration_keyword(ValueKind kind);

// The whole graph in the text form shown above.
std::string graph_text(const Graph& graph);

}  // namespace twinlens
