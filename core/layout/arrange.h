// Lays out one level of a diagram, the contents of one module, from top to bottom. It takes sized
// boxes and the links between them, and returns positions and wires.
//
// A *net* is the set of links that carry one source's output. Boxes go into horizontal *bands*.
// Where a net passes a band, it takes one vertical *lane* there, however many readers it has
// further down. Wires run straight through bands and bend only between them, so no wire crosses a
// box.
//
// Graphviz's dot orders and places the boxes and lanes within their bands. Its run time grows much
// faster than the graph, so a long level is cut into *pieces* where few nets cross. Equal pieces,
// such as a transformer's layers, are laid out once.
#pragma once

#include <map>
#include <vector>

#include "core/base/index.h"
#include "core/base/progress.h"
#include "core/layout/dot.h"

namespace twinlens {

// A position in the diagram. y grows downwards.
struct Point {
  double x = 0;
  double y = 0;
};

// The size of one thing to place, such as an operator or a module.
struct Box {
  double width = 0;
  double height = 0;
  double above = 0;  // Space above the box where incoming wires run straight, for marks on them.
  double below = 0;  // Space below the box, for marks on outgoing wires.
};

// A connection between two boxes, given by their indices. The boxes must be in topological order,
// so that `from` comes before `to`.
struct Link {
  std::size_t net = 0;      // Links with the same net and source share their lanes.
  std::size_t from = none;  // `none` if the link enters at the level's top edge.
  std::size_t to = none;    // `none` if the link leaves at the level's bottom edge.
  Sides<bool> sides{};      // Which of the two models have this connection.
  // Where the link meets each box, as a horizontal distance from the box's centre.
  double from_offset = 0;
  double to_offset = 0;
};

// One drawn segment of a net. It is vertical at both ends, with an S-curve in between.
struct Wire {
  Point from;
  Point to;
  std::size_t net = 0;
  Sides<bool> sides{};            // Which of the two models use this segment.
  std::size_t arrives_at = none;  // The box on whose top edge the segment ends, if any.
};

// The finished layout of one level, with the origin at its top left.
struct Arrangement {
  double width = 0;
  double height = 0;
  std::vector<Point> corners;  // The top left corner of each box.
  std::vector<Wire> wires;
  // By net: the x at which the net crosses the level's top edge (inlets) or bottom edge (outlets).
  std::map<std::size_t, double> inlets;
  std::map<std::size_t, double> outlets;
};

// Lays out levels, and caches the layout of each piece for later calls.
class Arranger {
 public:
  // Places the boxes and routes the links. Throws Cancelled between pieces if `progress` asks to
  // stop, and Error if Graphviz fails.
  Arrangement arrange(const std::vector<Box>& boxes, const std::vector<Link>& links,
                      const Progress& progress = {});

 private:
  std::map<LayeredGraph, std::vector<double>> cache_;
};

}  // namespace twinlens
