#include "core/layout/untangle.h"

#include <algorithm>
#include <utility>

namespace twinlens {
namespace {

class Untangler {
 public:
  Untangler(const Piece& piece, std::vector<double>& xs)
      : piece_(piece),
        xs_(xs),
        arriving_(xs.size()),
        leaving_(xs.size()),
        layers_(static_cast<std::size_t>(piece.last_layer) + 1) {
    for (std::size_t edge = 0; edge < piece.graph.edges.size(); ++edge) {
      leaving_[piece.graph.edges[edge].from].push_back(edge);
      arriving_[piece.graph.edges[edge].to].push_back(edge);
    }
    for (std::size_t vertex = 0; vertex < xs.size(); ++vertex) {
      layers_[static_cast<std::size_t>(piece.graph.vertices[vertex].layer)].push_back(vertex);
    }
    for (std::vector<std::size_t>& layer : layers_) {
      std::ranges::sort(layer, {}, [&](std::size_t vertex) { return xs[vertex]; });
    }
  }

  // Goes through the layers in one direction, swapping neighbours to move each crossing on to the
  // next layer until it disappears. Returns how many crossings were removed.
  int sweep(bool upwards) {
    const Edges& behind = upwards ? leaving_ : arriving_;
    const Edges& ahead = upwards ? arriving_ : leaving_;
    if (upwards) std::ranges::reverse(layers_);
    int removed = 0;
    for (std::vector<std::size_t>& layer : layers_) {
      for (std::size_t at = 1; at < layer.size(); ++at) {
        std::size_t& left = layer[at - 1];
        std::size_t& right = layer[at];
        if (piece_.graph.vertices[left].width != piece_.graph.vertices[right].width) continue;
        const int crossings_behind = crossings(behind[left], behind[right]);
        if (crossings_behind == 0) continue;
        const int before = crossings_behind + crossings(ahead[left], ahead[right]);
        std::swap(xs_[left], xs_[right]);
        const int after =
            crossings(behind[left], behind[right]) + crossings(ahead[left], ahead[right]);
        if (after > before) {
          std::swap(xs_[left], xs_[right]);
          continue;
        }
        std::swap(left, right);
        removed += before - after;
      }
    }
    return removed;
  }

 private:
  using Edges = std::vector<std::vector<std::size_t>>;

  int crossings(const std::vector<std::size_t>& some,
                const std::vector<std::size_t>& others) const {
    const auto top = [&](std::size_t edge) {
      return xs_[piece_.graph.edges[edge].from] + piece_.edge_infos[edge].from_offset;
    };
    const auto bottom = [&](std::size_t edge) {
      return xs_[piece_.graph.edges[edge].to] + piece_.edge_infos[edge].to_offset;
    };
    int count = 0;
    for (const std::size_t a : some) {
      for (const std::size_t b : others) {
        if ((top(a) - top(b)) * (bottom(a) - bottom(b)) < 0) ++count;
      }
    }
    return count;
  }

  const Piece& piece_;
  std::vector<double>& xs_;
  Edges arriving_;
  Edges leaving_;
  std::vector<std::vector<std::size_t>> layers_;  // Each from left to right.
};

}  // namespace

std::vector<double> untangled(const Piece& piece, std::vector<double> xs) {
  const auto is_off_centre = [](const Piece::EdgeInfo& info) {
    return info.from_offset != 0 || info.to_offset != 0;
  };
  if (std::ranges::none_of(piece.edge_infos, is_off_centre)) return xs;
  for (const bool upwards : {true, false}) {
    std::vector<double> tried = xs;
    if (Untangler(piece, tried).sweep(upwards) > 0) xs = std::move(tried);
  }
  return xs;
}

}  // namespace twinlens
