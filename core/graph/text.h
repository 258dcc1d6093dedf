// The IR as text, a line for each value that comes in and for each node:
//
//   input %x: float32[1,3,8,8]
//   parameter %w: float32[4,3,1,1]
//   %y: float32[1,4,8,8] = aten::conv2d(input=%x, weight=%w, stride=[1, 1]) @stem.0
//   output %y
#pragma once

#include <string>
#include <string_view>

#include <array>
#include "core/graph/graph.h"

namespace twinlens {

// In the order of ValueKind.
inline constexpr std::array<std::string_view, 4> kind_words{"input", "parameter", "buffer",
                                                            "constant"};

// One argument as the text form spells it, such as "%x", "[1, 1]" or "None".
std::string argument_text(const Graph& graph, const Argument& argument);

// The whole graph in the text form shown above.
std::string graph_text(const Graph& graph);

// Parses what `graph_text` writes, except for regions and complex numbers. Each node is named after
// its first result. Throws Error for malformed text.
Graph parse_graph(std::string_view text);

}  // namespace twinlens
