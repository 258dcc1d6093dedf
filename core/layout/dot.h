// The only code that sees Graphviz.
#pragma once

#include <compare>
#include <cstddef>
#include <vector>

namespace twinlens {

// Every edge joins one layer to the next.
struct LayeredGraph {
  struct Vertex {
    int layer = 0;
    int width = 0;
    auto operator<=>(const Vertex&) const = default;
  };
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

// Each vertex's centre, as dot orders and places them, at least `gap` apart. Safe from any thread.
// It cannot be cancelled, so keep the graph small. Throws Error.
std::vector<double> horizontal_positions(const LayeredGraph& graph, int gap);

}  // namespace twinlens
