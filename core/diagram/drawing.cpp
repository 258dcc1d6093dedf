#include "core/diagram/drawing.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "core/diagram/sizes.h"

namespace twinlens {

Expansion expansion_by_levels(const Outline& outline, std::size_t most_items) {
  // A handful of closed cards tells the user nothing, so below this count the next level opens even
  // if it is large.
  constexpr std::size_t fewest_items = 8;
  std::vector<std::size_t> gained;  // By depth: how many more items opening that level shows.
  std::vector<bool> stays_closed;
  for (const Group& group : outline.groups) {
    stays_closed.push_back(group.is_synthetic ||
                           (group.parent != none && stays_closed[group.parent]));
    if (stays_closed.back()) continue;
    gained.resize(std::max(gained.size(), group.depth + 1));
    gained[group.depth] += group.children.size() - (group.depth == 0 ? 0 : 1);
  }
  std::size_t depth = 1;
  for (std::size_t visible = gained[0];
       depth < gained.size() &&
       (visible < fewest_items || visible + gained[depth] <= most_items);) {
    visible += gained[depth++];
  }
  Expansion expansion;
  for (const Group& group : outline.groups) {
    expansion.push_back(group.depth < depth && !group.is_synthetic);
  }
  return expansion;
}

Expansion expansion_from_keys(const Outline& outline, const std::vector<std::string>& open_keys) {
  const std::unordered_set<std::string_view> open(open_keys.begin(), open_keys.end());
  Expansion expansion;
  for (const Group& group : outline.groups) {
    expansion.push_back(group.depth == 0 || open.contains(group.key));
  }
  return expansion;
}

std::vector<std::string> open_keys(const Outline& outline, const Expansion& expansion) {
  std::vector<std::string> keys;
  for (std::size_t at = 1; at < outline.groups.size(); ++at) {
    if (expansion[at]) keys.push_back(outline.groups[at].key);
  }
  return keys;
}

const Placement* Drawing::placement_showing(const Outline& outline, Item item) const {
  while (item.index != none) {
    const std::size_t placement =
        (item.is_group ? placement_of_group : placement_of_block)[item.index];
    if (placement != none) return &placements[placement];
    item = {true, outline.item_info(item).parent};
  }
  return nullptr;
}

const Placement* Drawing::placement_at(Point point) const {
  for (const Placement& placement : std::views::reverse(placements)) {
    const Area& area = placement.area;
    const double bottom = placement.is_frame ? area.y + sizes::frame_title : area.bottom();
    if (point.x >= area.x && point.x <= area.right() && point.y >= area.y && point.y <= bottom) {
      return &placement;
    }
  }
  return nullptr;
}

DrawingBuilder::DrawingBuilder(std::shared_ptr<const Outline> outline)
    : outline_(std::move(outline)),
      expansion_(outline_->groups.size()),
      arrangements_(outline_->groups.size()) {}

Box DrawingBuilder::box_of(Item item, const Progress& progress) {
  if (item.is_group && expansion_[item.index]) {
    const Arrangement& inside = arrange(item.index, progress);
    return {inside.width + (2 * sizes::frame_padding), inside.height + sizes::frame_title};
  }
  return sizes::card_box(*outline_, item, true);
}

const Arrangement& DrawingBuilder::arrange(std::size_t index, const Progress& progress) {
  if (arrangements_[index]) return *arrangements_[index];
  const Group& group = outline_->groups[index];
  std::vector<Box> boxes;
  boxes.reserve(group.children.size());
  for (const Item child : group.children) boxes.push_back(box_of(child, progress));

  // A wire meets an open child group where the wire's continuation inside crosses the frame. This
  // is that point's distance from the frame's centre line.
  const auto offset = [&](std::size_t position, std::size_t net, auto ports) {
    if (position == none) return 0.0;
    const Item child = group.children[position];
    if (!child.is_group || !expansion_[child.index]) return 0.0;
    const Arrangement& inside = *arrangements_[child.index];
    return (inside.*ports).at(net) - (inside.width / 2);
  };
  std::vector<Link> links = group.links;
  for (Link& link : links) {
    link.from_offset = offset(link.from, link.net, &Arrangement::outlets);
    link.to_offset = offset(link.to, link.net, &Arrangement::inlets);
  }
  arrangements_[index] = std::make_unique<Arrangement>(arranger_.arrange(boxes, links, progress));
  return *arrangements_[index];
}

void DrawingBuilder::place(Item item, Point corner, Drawing& drawing) {
  const Box box = box_of(item, {});
  const bool is_frame = item.is_group && expansion_[item.index];
  (item.is_group ? drawing.placement_of_group : drawing.placement_of_block)[item.index] =
      drawing.placements.size();
  drawing.placements.push_back({item, is_frame, {corner.x, corner.y, box.width, box.height}});
  if (!is_frame) return;
  const Point origin{corner.x + sizes::frame_padding, corner.y + sizes::frame_title};
  // Incoming wires continue straight down through the frame's title bar.
  for (const auto& [net, x] : arrangements_[item.index]->inlets) {
    Wire wire{{origin.x + x, corner.y}, {origin.x + x, origin.y}, net};
    for (const Link& link : outline_->groups[item.index].links) {
      for (const Side side : both_sides) wire.sides[side] |= link.net == net && link.sides[side];
    }
    drawing.wires.push_back(wire);
  }
  place_contents(item.index, origin, drawing);
}

void DrawingBuilder::place_contents(std::size_t group, Point origin, Drawing& drawing) {
  const Arrangement& arrangement = *arrangements_[group];
  const std::vector<Item>& children = outline_->groups[group].children;
  const auto moved = [&](Point point) { return Point{point.x + origin.x, point.y + origin.y}; };
  std::vector<std::size_t> placements;
  placements.reserve(children.size());
  for (std::size_t at = 0; at < children.size(); ++at) {
    placements.push_back(drawing.placements.size());
    place(children[at], moved(arrangement.corners[at]), drawing);
  }
  for (const Wire& wire : arrangement.wires) {
    const bool arrives =
        wire.arrives_at != none && !drawing.placements[placements[wire.arrives_at]].is_frame;
    drawing.wires.push_back({moved(wire.from), moved(wire.to), wire.net, wire.sides,
                             arrives ? placements[wire.arrives_at] : none});
  }
}

DrawingBuilder::Counts DrawingBuilder::count_contents(std::size_t group) const {
  const Arrangement& arrangement = *arrangements_[group];
  Counts counts{arrangement.corners.size(), arrangement.wires.size() + arrangement.inlets.size()};
  for (const Item child : outline_->groups[group].children) {
    if (!child.is_group || !expansion_[child.index]) continue;
    const Counts inner = count_contents(child.index);
    counts.placements += inner.placements;
    counts.wires += inner.wires;
  }
  return counts;
}

Drawing DrawingBuilder::draw(const Expansion& expansion, const Progress& progress,
                             std::size_t root) {
  // Opening or closing a group changes its size, so the enclosing groups' layouts are dropped.
  for (std::size_t at = 0; at < expansion.size(); ++at) {
    const bool open = expansion[at] || at == root;
    if (expansion_[at] == open) continue;
    expansion_[at] = open;
    for (std::size_t outer = outline_->groups[at].parent; outer != none;
         outer = outline_->groups[outer].parent) {
      arrangements_[outer].reset();
    }
  }
  const Arrangement& top = arrange(root, progress);
  Drawing drawing{.width = top.width,
                  .height = top.height,
                  .placement_of_block = std::vector(outline_->blocks.size(), none),
                  .placement_of_group = std::vector(outline_->groups.size(), none)};
  // On a large graph, growing these lists would take longer than the layout.
  const Counts counts = count_contents(root);
  drawing.placements.reserve(counts.placements + 1);
  drawing.wires.reserve(counts.wires);
  if (root == 0) {
    place_contents(0, {}, drawing);
    return drawing;
  }
  place({true, root}, {}, drawing);
  drawing.width = drawing.placements[0].area.width;
  drawing.height = drawing.placements[0].area.height;
  return drawing;
}

}  // namespace twinlens
