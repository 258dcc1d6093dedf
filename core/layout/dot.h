// The interface to Graphviz's dot layout. No other code calls Graphviz.
#pragma once

#include <compare>
#include <cstddef>
#include <vector>

namespace twinlens {

// A graph whose vertices are already assigned to horizontal layers, and whose every edge joins one
// layer to the next. Graphs are ordered so that they can be the keys of a cache.
struct LayeredGraph {
  // A box or a lane. Layer 0 is at the top, and the width is in points.
  struct Vertex {
    int layer = 0;
    int width = 0;
    auto operator<=>(const Vertex&) const = default;
  };
  // A connection between two vertices, given by their indices.
  struct Edge {
    std::size_t from = 0;
    std::size_t to = 0;
    int weight = 1;  // Heavier edges are kept straighter.
    auto operator<=>(const Edge&) const = default;
  };

  std::vector<Vertex> vertices;
  std::vector<Edge> edges;

  auto operator<=>(const LayeredGraph&) const = default;
};

// The x of each vertex's centre, as dot orders and places them, with at least `gap` between
// neighbours. Safe to call from any thread. It cannot be cancelled, so keep the graph small. Throws
// Error if Graphviz fails.
std::vector<double> horizontal_positions(const LayeredGraph& graph, int gap);

// Loads Graphviz's plugins, which the first layout would otherwise wait for.
void load_graphviz();

}  // namespace twinlens
