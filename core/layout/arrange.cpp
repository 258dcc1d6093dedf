#include "core/layout/arrange.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/layout/pieces.h"
#include "core/layout/untangle.h"

namespace twinlens {
namespace {

constexpr int gap_across = 20;
constexpr double gap_down = 16;
constexpr double edge_gap = 9;  // The vertical gap next to a piece's first and last layer.

// A piece is shifted to line up with a wire from the previous piece, unless that moves it this far
// from the centre line.
constexpr double max_drift = 200;

// The vertical extent of one layer. Its boxes start at `top + above`.
struct Band {
  double top = 0;
  double above = 0;
  double bottom = 0;
};

// Joins laid-out pieces into one arrangement, from the top down.
class PieceStacker {
 public:
  explicit PieceStacker(const std::vector<Box>& boxes) : boxes_(boxes) {
    result_.corners.resize(boxes.size());
  }

  // Adds a piece below the previous ones. `xs` holds the centre of each of its vertices.
  void add(const Piece& piece, std::vector<double> xs, bool is_first) {
    centre(piece, xs);
    const std::vector<Band> bands = stack_bands(piece, xs);
    for (std::size_t vertex = 0; vertex < xs.size(); ++vertex) {
      const Band& band = band_of(piece, bands, vertex);
      if (const std::size_t box = piece.vertex_infos[vertex].box; box != none) {
        result_.corners[box] = {xs[vertex] - (boxes_[box].width / 2), band.top + band.above};
      }
    }
    const std::map<std::size_t, double> arriving = std::move(result_.outlets);
    const double previous_bottom = result_.height;
    result_.outlets.clear();
    for (std::size_t edge = 0; edge < piece.edge_infos.size(); ++edge) {
      add_wires(piece, xs, bands, edge);
      const auto [from, to, weight] = piece.graph.edges[edge];
      const Piece::EdgeInfo& info = piece.edge_infos[edge];
      if (piece.graph.vertices[to].layer == piece.last_layer) result_.outlets[info.net] = xs[to];
      if (piece.graph.vertices[from].layer != 0) continue;
      if (is_first) {
        result_.inlets[info.net] = xs[from];
      } else {
        add_wire({arriving.at(info.net), previous_bottom}, {xs[from], bands[0].top}, info);
      }
    }
    result_.height = bands.back().bottom;
  }

  Arrangement finish() {
    if (boxes_.empty()) return {};
    for (Point& corner : result_.corners) corner.x -= left_;
    for (Wire& wire : result_.wires) {
      wire.from.x -= left_;
      wire.to.x -= left_;
    }
    for (auto& [net, x] : result_.inlets) x -= left_;
    for (auto& [net, x] : result_.outlets) x -= left_;
    result_.width = right_ - left_;
    return std::move(result_);
  }

 private:
  static const Band& band_of(const Piece& piece, const std::vector<Band>& bands,
                             std::size_t vertex) {
    return bands[static_cast<std::size_t>(piece.graph.vertices[vertex].layer)];
  }

  // For each lane that enters the piece, its horizontal distance to the same net's lane at the
  // bottom of the previous piece.
  std::vector<double> lane_shifts(const Piece& piece, const std::vector<double>& xs) const {
    std::vector<double> result;
    for (std::size_t vertex = 0; vertex < xs.size(); ++vertex) {
      const auto outlet = result_.outlets.find(piece.vertex_infos[vertex].net);
      if (piece.graph.vertices[vertex].layer == 0 && outlet != result_.outlets.end()) {
        result.push_back(outlet->second - xs[vertex]);
      }
    }
    return result;
  }

  // Shifts the piece horizontally, to line up with an incoming wire or else with the centre line.
  void centre(const Piece& piece, std::vector<double>& xs) {
    double left = std::numeric_limits<double>::infinity();
    double right = -left;
    for (std::size_t vertex = 0; vertex < xs.size(); ++vertex) {
      const double half = piece.graph.vertices[vertex].width / 2.0;
      left = std::min(left, xs[vertex] - half);
      right = std::max(right, xs[vertex] + half);
    }
    double shift = std::round(-(left + right) / 2);
    const std::vector<double> follow = lane_shifts(piece, xs);
    if (!follow.empty() && std::abs(follow.back() - shift) < max_drift) shift = follow.back();
    for (double& x : xs) x += shift;
    left_ = std::min(left_, left + shift);
    right_ = std::max(right_, right + shift);
  }

  std::vector<Band> stack_bands(const Piece& piece, const std::vector<double>& xs) const {
    std::vector<Band> bands(static_cast<std::size_t>(piece.last_layer) + 1);
    std::vector<double> heights(bands.size());
    for (std::size_t vertex = 0; vertex < piece.vertex_infos.size(); ++vertex) {
      if (piece.vertex_infos[vertex].box == none) continue;
      const Box& box = boxes_[piece.vertex_infos[vertex].box];
      const auto layer = static_cast<std::size_t>(piece.graph.vertices[vertex].layer);
      bands[layer].above = std::max(bands[layer].above, box.above);
      heights[layer] = std::max(heights[layer], box.height + box.below);
    }
    const bool bends =
        std::ranges::any_of(lane_shifts(piece, xs), [](double shift) { return shift != 0; });
    double y = result_.height + (bends ? gap_down : 0);
    for (std::size_t layer = 0; layer < bands.size(); ++layer) {
      if (layer > 0) y += layer == 1 || layer + 1 == bands.size() ? edge_gap : gap_down;
      bands[layer].top = y;
      y = bands[layer].bottom = y + bands[layer].above + heights[layer];
    }
    return bands;
  }

  void add_wire(Point from, Point to, const Piece::EdgeInfo& info) {
    if (to.y > from.y) result_.wires.push_back({from, to, info.net, info.sides});
  }

  // Draws one edge: down from the source to the end of its band, across the gap between bands, and
  // down to the target box or through the target lane.
  void add_wires(const Piece& piece, const std::vector<double>& xs, const std::vector<Band>& bands,
                 std::size_t edge) {
    const auto [from, to, weight] = piece.graph.edges[edge];
    const Piece::EdgeInfo& info = piece.edge_infos[edge];
    const Point leaves{xs[from] + info.from_offset, band_of(piece, bands, from).bottom};
    const Point enters{xs[to] + info.to_offset, band_of(piece, bands, to).top};
    const std::size_t source = piece.vertex_infos[from].box;
    const std::size_t target = piece.vertex_infos[to].box;
    const Point start{
        leaves.x, source == none ? leaves.y : result_.corners[source].y + boxes_[source].height};
    const Point end{enters.x,
                    target == none ? band_of(piece, bands, to).bottom : result_.corners[target].y};
    if (start.x == end.x) {
      add_wire(start, end, info);
    } else {
      add_wire(start, leaves, info);
      add_wire(leaves, enters, info);
      add_wire(enters, end, info);
    }
    result_.wires.back().arrives_at = target;
  }

  const std::vector<Box>& boxes_;
  Arrangement result_;
  double left_ = std::numeric_limits<double>::infinity();
  double right_ = -std::numeric_limits<double>::infinity();
};

}  // namespace

Arrangement Arranger::arrange(const std::vector<Box>& boxes, const std::vector<Link>& links,
                              const Progress& progress) {
  PieceStacker stacker(boxes);
  bool is_first = true;
  for (const Piece& piece : cut_into_pieces(boxes, links)) {
    progress.check();
    auto known = cache_.find(piece.graph);
    if (known == cache_.end()) {
      known = cache_.emplace(piece.graph, horizontal_positions(piece.graph, gap_across)).first;
    }
    stacker.add(piece, untangled(piece, known->second), is_first);
    is_first = false;
  }
  return stacker.finish();
}

}  // namespace twinlens
