// Cuts a level into pieces, and turns each into the layered graph that dot places.
#pragma once

#include <vector>

#include "core/layout/arrange.h"

namespace twinlens {

// Its first and last layers hold only lanes: the nets that come in and go on.
struct Piece {
  struct Spot {
    std::size_t box = none;  // `none` for a lane.
    std::size_t net = 0;     // For a lane.
  };
  struct Span {
    std::size_t net = 0;
    Sides<bool> sides{};
    double from_offset = 0;
    double to_offset = 0;
  };

  LayeredGraph graph;
  std::vector<Spot> spots;  // For each vertex.
  std::vector<Span> spans;  // For each edge.
  int last_layer = 0;
};

std::vector<Piece> cut_into_pieces(const std::vector<Box>& boxes, const std::vector<Link>& links);

}  // namespace twinlens
