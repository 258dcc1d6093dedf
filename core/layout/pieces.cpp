#include "core/layout/pieces.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace twinlens {
namespace {

// Limits on a piece's size, since dot's run time grows with the boxes and with the lanes that pass
// them. The first `min_boxes` boxes are considered however many lanes there are.
constexpr std::size_t max_boxes = 100;
constexpr int max_vertices = 250;
constexpr std::size_t min_boxes = 10;
constexpr int lane_width = 2;
// Edge weights. dot keeps consecutive lanes straightest, then the main chain of boxes, and lets a
// skip connection bend away from the chain.
constexpr int lane_weight = 8;
constexpr int chain_weight = 4;
constexpr int shortcut_weight = 1;

// The links that carry one source's output.
struct Net {
  std::size_t id = 0;
  std::size_t from = none;
  std::vector<const Link*> links;  // Sorted by target, so a link to the bottom edge comes last.
  Sides<std::size_t> reach{};      // For each model, one past the last box that reads the net.

  std::size_t start() const { return from == none ? 0 : from + 1; }
  std::size_t end() const { return std::ranges::max(reach); }
};

std::vector<Net> gather_nets(const std::vector<Link>& links, std::size_t box_count) {
  std::map<std::pair<std::size_t, std::size_t>, Net> by_source;
  for (const Link& link : links) {
    Net& net = by_source[{link.from + 1, link.net}];  // `none` wraps round to come first.
    net.id = link.net;
    net.from = link.from;
    net.links.push_back(&link);
    for (const Side side : both_sides) {
      if (link.sides[side]) {
        net.reach[side] = std::max(net.reach[side], std::min(link.to, box_count) + 1);
      }
    }
  }
  std::vector<Net> nets;
  nets.reserve(by_source.size());
  for (auto& [source, net] : by_source) {
    std::ranges::sort(net.links, {}, &Link::to);
    nets.push_back(std::move(net));
  }
  return nets;
}

// Chooses where to cut. Returns, for each piece, the index one past its last box.
std::vector<std::size_t> piece_ends(const std::vector<Net>& nets, std::size_t box_count) {
  // How many nets a cut just before each box would cross.
  std::vector<int> crossing(box_count + 2);
  for (const Net& net : nets) {
    ++crossing[net.start()];
    --crossing[net.end()];
  }
  for (std::size_t at = 1; at < crossing.size(); ++at) crossing[at] += crossing[at - 1];
  std::vector<std::size_t> ends;
  for (std::size_t begin = 0;; begin = ends.back()) {
    std::size_t size = 0;
    for (int vertices = 0; begin + size < box_count && size < max_boxes &&
                           (vertices < max_vertices || size < min_boxes);
         ++size) {
      vertices += crossing[begin + size];
    }
    if (begin + size == box_count) break;
    const auto window = std::span(crossing).subspan(begin, size).subspan(size * 2 / 5);
    ends.push_back(static_cast<std::size_t>(&*std::ranges::min_element(window) - crossing.data()));
  }
  ends.push_back(box_count);
  return ends;
}

class PieceBuilder {
 public:
  PieceBuilder(const std::vector<Box>& boxes, std::size_t begin, std::size_t end,
               const std::vector<const Net*>& nets)
      : begin_(begin), end_(end) {
    const std::vector<int> layers = assign_layers(nets);
    for (std::size_t box = begin; box < end; ++box) {
      add_vertex(layers[box - begin], static_cast<int>(std::ceil(boxes[box].width)), {box});
    }
    piece_.last_layer = std::ranges::max(layers) + 1;
    for (const Net* net : nets) route(*net);
  }

  Piece take() { return std::move(piece_); }

 private:
  bool holds(std::size_t box) const { return box >= begin_ && box < end_; }
  int layer_of(std::size_t vertex) const { return piece_.graph.vertices[vertex].layer; }

  std::span<const Link* const> links_inside(const Net& net) const {
    return {std::ranges::lower_bound(net.links, begin_, {}, &Link::to),
            std::ranges::lower_bound(net.links, end_, {}, &Link::to)};
  }

  // Puts each box in the first layer below all its inputs, then moves side chains down to just
  // above their readers.
  std::vector<int> assign_layers(const std::vector<const Net*>& nets) const {
    std::vector<int> layers(end_ - begin_, 1);
    std::vector<std::vector<std::size_t>> readers(layers.size());
    std::vector<std::size_t> inputs(layers.size());
    for (const Net* net : nets) {
      for (const Link* link : links_inside(*net)) {
        ++inputs[link->to - begin_];
        if (holds(net->from)) readers[net->from - begin_].push_back(link->to - begin_);
      }
    }
    for (std::size_t box = 0; box < layers.size(); ++box) {
      for (const std::size_t reader : readers[box]) {
        layers[reader] = std::max(layers[reader], layers[box] + 1);
      }
    }
    for (std::size_t box = layers.size(); box-- > 0;) {
      if (readers[box].empty() || inputs[box] > readers[box].size()) continue;
      layers[box] = layers[std::ranges::min(readers[box], {},
                                            [&](std::size_t reader) { return layers[reader]; })] -
                    1;
    }
    return layers;
  }

  std::size_t add_vertex(int layer, int width, Piece::VertexInfo info) {
    piece_.graph.vertices.push_back({layer, width});
    piece_.vertex_infos.push_back(info);
    return piece_.vertex_infos.size() - 1;
  }

  void add_edge(std::size_t from, std::size_t to, Piece::EdgeInfo info) {
    const auto passes = [&](std::size_t vertex) {
      return piece_.vertex_infos[vertex].box == none && layer_of(vertex) != 0 &&
             layer_of(vertex) != piece_.last_layer;
    };
    int weight = passes(from) || passes(to) ? shortcut_weight : chain_weight;
    if (passes(from) && passes(to)) weight = lane_weight;
    piece_.graph.edges.push_back({from, to, weight});
    piece_.edge_infos.push_back(info);
  }

  // Adds the net's lanes and edges, layer by layer, until it has reached all its readers or the
  // piece's last layer.
  void route(const Net& net) {
    const auto links = links_inside(net);
    Sides<int> last_lane{-1, -1};
    for (const Side side : both_sides) {
      for (const Link* link : links) {
        if (link->sides[side]) {
          last_lane[side] = std::max(last_lane[side], layer_of(link->to - begin_) - 1);
        }
      }
      if (net.reach[side] > end_) last_lane[side] = piece_.last_layer;
    }
    const bool starts_here = holds(net.from);
    std::size_t vertex =
        starts_here ? net.from - begin_ : add_vertex(0, lane_width, {none, net.id});
    double offset = starts_here ? net.links[0]->from_offset : 0;
    for (int layer = layer_of(vertex) + 1;; ++layer) {
      for (const Link* link : links) {
        if (layer_of(link->to - begin_) != layer) continue;
        add_edge(vertex, link->to - begin_, {net.id, link->sides, offset, link->to_offset});
      }
      const Sides<bool> sides{layer <= last_lane[Reference], layer <= last_lane[Candidate]};
      if (!sides[Reference] && !sides[Candidate]) return;
      const std::size_t lane = add_vertex(layer, lane_width, {none, net.id});
      add_edge(vertex, lane, {net.id, sides, offset});
      vertex = lane;
      offset = 0;
    }
  }

  std::size_t begin_;
  std::size_t end_;
  Piece piece_;
};

}  // namespace

std::vector<Piece> cut_into_pieces(const std::vector<Box>& boxes, const std::vector<Link>& links) {
  if (boxes.empty()) return {};
  const std::vector<Net> nets = gather_nets(links, boxes.size());
  std::vector<Piece> pieces;
  std::vector<const Net*> live;
  auto next = nets.begin();
  std::size_t begin = 0;
  for (const std::size_t end : piece_ends(nets, boxes.size())) {
    std::erase_if(live, [&](const Net* net) { return net->end() <= begin; });
    for (; next != nets.end() && next->start() <= end; ++next) live.push_back(&*next);
    pieces.push_back(PieceBuilder(boxes, begin, end, live).take());
    begin = end;
  }
  return pieces;
}

}  // namespace twinlens
