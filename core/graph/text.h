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

// One argument as the text form spells it, such as "%x", "[1, 1]" or "None".
std::string argument_text(const Graph& graph, const Argument& argument);

// The whole graph in the text form shown above.
std::string graph_text(const Graph& graph);

// Parses what `graph_text` writes, except for regions and complex numbers. Each node is named after
// its first result. Throws Error for malformed text.
Graph parse_graph(std::string_view text);

}  // namespace twinlens
