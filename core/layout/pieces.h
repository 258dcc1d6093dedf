// Cuts a level into pieces, and turns each into the layered graph that dot places. arrange.h
// defines nets, lanes and pieces.
#pragma once

#include <vector>

#include "core/layout/arrange.h"

namespace twinlens {

// A run of consecutive boxes that dot lays out together. The first and last layers hold only lanes,
// for the nets that enter and leave the piece.
struct Piece {
  // What a vertex stands for: a box, or one net's lane.
  struct VertexInfo {
    std::size_t box = none;  // The box's index in the level; `none` for a lane.
    std::size_t net = 0;     // The lane's net; unused for a box.
  };
  // What an edge stands for. The fields mean the same as in `Link`.
  struct EdgeInfo {
    std::size_t net = 0;
    Sides<bool> sides{};
    double from_offset = 0;
    double to_offset = 0;
  };

  LayeredGraph graph;
  std::vector<VertexInfo> vertex_infos;  // For each vertex.
  std::vector<EdgeInfo> edge_infos;      // For each edge.
  int last_layer = 0;
};

// Splits a level into pieces that dot lays out quickly, from top to bottom. It cuts where the
// fewest nets cross.
std::vector<Piece> cut_into_pieces(const std::vector<Box>& boxes, const std::vector<Link>& links);

}  // namespace twinlens
