// Sized boxes in, geometry out: one level of a drawing, flowing from top to bottom.
//
// A *net* is everything that one source sends. Boxes go into horizontal *bands*; where a net passes
// a band it takes one *lane* there, however many readers it has further down. Wires run straight
// through bands and bend only between them, so none crosses a box. dot orders and places the boxes
// and lanes within their bands. Its time grows much faster than the graph, so a long level is cut
// into *pieces* where few nets cross, and equal pieces, such as a transformer's layers, are laid
// out once.
#pragma once

#include <map>
#include <vector>

#include "core/base/index.h"
#include "core/base/progress.h"
#include "core/layout/dot.h"

namespace twinlens {

struct Point {
  double x = 0;
  double y = 0;
};

struct Box {
  double width = 0;
  double height = 0;
  double above = 0;  // Room for marks on the wires that arrive, which run straight there.
  double below = 0;  // The same for those that leave.
};

// Boxes are in an order in which every link points forwards.
struct Link {
  std::size_t net = 0;
  std::size_t from = none;  // `none`: from the level's top edge.
  std::size_t to = none;    // `none`: to its bottom edge.
  Sides<bool> sides{};
  double from_offset = 0;  // From the box's centre line.
  double to_offset = 0;
};

// Vertical at both ends, and an S in between.
struct Wire {
  Point from;
  Point to;
  std::size_t net = 0;
  Sides<bool> sides{};
  std::size_t arrives_at = none;  // The box whose top it ends on.
};

struct Arrangement {
  double width = 0;
  double height = 0;
  std::vector<Point> corners;  // Of each box: top left.
  std::vector<Wire> wires;
  std::map<std::size_t, double> inlets;  // By net: where it crosses the top edge.
  std::map<std::size_t, double> outlets;
};

class Arranger {
 public:
  // Throws Cancelled between pieces.
  Arrangement arrange(const std::vector<Box>& boxes, const std::vector<Link>& links,
                      const Progress& progress = {});

 private:
  std::map<LayeredGraph, std::vector<double>> known_;
};

}  // namespace twinlens
