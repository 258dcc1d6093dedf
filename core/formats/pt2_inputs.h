// Reads how an exported program takes its inputs: their place among forward's arguments, and their
// layout in memory.
#pragma once

#include "core/formats/pt2_graph.h"

namespace twinlens::pt2 {

// The leaves of forward's (args, kwargs), in the order of the graph's inputs. `module` is the
// program's "graph_module".
std::vector<InputSlot> read_slots(Json module);

// The name of each leaf of what `forward` returns, in order. See `OutputSlot::name`.
std::vector<std::string> read_output_names(Json module);

// Fills in `Model::input_axis_orders` from the strides that the example inputs had. The model's
// graph must have been read.
void read_input_layouts(Json module, Model& model);

}  // namespace twinlens::pt2
