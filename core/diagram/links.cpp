// Decides which links are drawn as wires, level by level, and which are only named as stubs.

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "core/diagram/outline.h"

namespace twinlens {
namespace {

// A block with more readers than this, such as an attention mask, is wired only to the readers that
// are at most `near` blocks further on.
constexpr std::size_t most_wired_readers = 5;
constexpr std::size_t near = 24;
// The most wires that may run side by side within one group.
constexpr int most_lanes = 10;

// The part of a link that lies in one group. `from` and `to` are positions among the group's
// children, or `none` where the link enters or leaves through the frame.
struct Segment {
  std::size_t group;
  std::size_t from;
  std::size_t to;
};

class LinkRouter {
 public:
  explicit LinkRouter(Outline& outline) : outline_(outline), wire_counts_(outline.groups.size()) {
    for (std::size_t at = 0; at < wire_counts_.size(); ++at) {
      wire_counts_[at].resize(outline.groups[at].children.size() + 1);
    }
  }

  // Adds the link from `source` to the block `target`: as a wire if it fits in every group that it
  // crosses, and otherwise as stubs.
  void route(std::size_t target, const Block::Source& source) {
    find_segments(source.block, target);
    const bool far = outline_.blocks[source.block].readers.size() > most_wired_readers &&
                     target - source.block > near;
    const bool fits =
        source.block < target && !far &&
        std::ranges::all_of(
            segments_,
            [&](const Segment& segment) {
              const std::span<int> gaps = new_gaps(segment, source.block);
              return std::ranges::all_of(gaps, [](int load) { return load < most_lanes; });
            });
    for (const Segment& segment : segments_) {
      if (fits) {
        add_wire(segment, source);
      } else {
        add_stubs(segment, source);
      }
    }
  }

  // Merges the wires of a group that have the same source block and the same ends.
  void merge_duplicates() {
    for (Group& group : outline_.groups) {
      const auto key = [](const Link& link) { return std::tuple(link.net, link.from, link.to); };
      std::ranges::sort(group.links, {}, key);
      std::vector<Link> merged;
      for (const Link& link : group.links) {
        if (merged.empty() || key(merged.back()) != key(link)) merged.push_back(link);
        for (const Side side : both_sides) merged.back().sides[side] |= link.sides[side];
      }
      group.links = std::move(merged);
    }
  }

 private:
  // Splits a link into `segments_`: out of the source's groups, into the target's groups, and
  // across the innermost group that holds both.
  void find_segments(std::size_t source, std::size_t target) {
    segments_.clear();
    const auto holds = [&](std::size_t group, std::size_t block) {
      return block >= outline_.groups[group].begin && block < outline_.groups[group].end;
    };
    const ItemInfo* from = &outline_.blocks[source];
    for (; !holds(from->parent, target); from = &outline_.groups[from->parent]) {
      segments_.push_back({from->parent, from->position, none});
    }
    const ItemInfo* to = &outline_.blocks[target];
    for (; to->parent != from->parent; to = &outline_.groups[to->parent]) {
      segments_.push_back({to->parent, none, to->position});
    }
    segments_.push_back({from->parent, from->position, to->position});
  }

  // The wire counts of the gaps between children that the segment crosses, leaving out the gaps
  // that a wire from the same source block (`net`) already crosses.
  std::span<int> new_gaps(const Segment& segment, std::size_t net) {
    std::vector<int>& load = wire_counts_[segment.group];
    const auto known = reached_.find({segment.group, net});
    const std::size_t first = known != reached_.end() ? known->second : segment.from + 1;
    const std::size_t end = std::min(segment.to, load.size() - 1) + 1;
    return first < end ? std::span(load).subspan(first, end - first) : std::span<int>();
  }

  void add_wire(const Segment& segment, const Block::Source& source) {
    const std::span<int> gaps = new_gaps(segment, source.block);
    for (int& load : gaps) ++load;
    if (!gaps.empty()) {
      reached_[{segment.group, source.block}] =
          static_cast<std::size_t>(gaps.data() - wire_counts_[segment.group].data()) + gaps.size();
    }
    outline_.groups[segment.group].links.push_back(
        {source.block, segment.from, segment.to, source.sides});
  }

  void add_stubs(const Segment& segment, const Block::Source& source) {
    const auto stubs = [&](std::size_t position, Side side) -> Stubs& {
      const Item item = outline_.groups[segment.group].children[position];
      return item.is_group ? outline_.groups[item.index].stubs[side]
                           : outline_.blocks[item.index].stubs[side];
    };
    for (const Side side : both_sides) {
      if (!source.sides[side]) continue;
      if (segment.from != none) ++stubs(segment.from, side).readers;
      if (segment.to == none) continue;
      std::vector<std::size_t>& sources = stubs(segment.to, side).sources;
      if (std::ranges::count(sources, source.block) == 0) sources.push_back(source.block);
    }
  }

  Outline& outline_;
  // By group: how many wires cross the gap before each child, and the gap after the last.
  std::vector<std::vector<int>> wire_counts_;
  // By group and source block: one past the last gap that the source's wires cross.
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> reached_;
  std::vector<Segment> segments_;  // Of the link that is being routed.
};

}  // namespace

void add_links(Outline& outline) {
  // Short links are routed first, so that the long ones become stubs where room runs out.
  std::vector<std::pair<std::size_t, const Block::Source*>> links;
  for (std::size_t target = 0; target < outline.blocks.size(); ++target) {
    for (const Block::Source& source : outline.blocks[target].sources) {
      links.emplace_back(target, &source);
    }
  }
  std::ranges::stable_sort(links, {},
                           [](const auto& link) { return link.first - link.second->block; });
  LinkRouter router(outline);
  for (const auto& [target, source] : links) router.route(target, *source);
  router.merge_duplicates();
}

}  // namespace twinlens
