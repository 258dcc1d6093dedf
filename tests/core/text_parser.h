// Lets a test write its graph in a few lines of the IR's text form.
#pragma once

#include "core/graph/text.h"

namespace twinlens {

// Parses what `graph_text` writes, except for regions and complex numbers. Each node is named after
// its first result. Throws Error for malformed text.
Graph parse_graph(std::string_view text);

}  // namespace twinlens
