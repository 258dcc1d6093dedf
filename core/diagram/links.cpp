// Decides which links are drawn as wires, level by level, and which are only named as stubs.

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "core/diagram/outline.h"

namespace twinlens {
namespace {

// What many blocks read, such as an attention mask, is wired only to those that are near.
constexpr std::size_t most_wired_readers = 5;
constexpr std::size_t near = 24;
// Of wires side by side in one level.
constexpr int most_lanes = 10;

// One link's way through one group.
struct Leg {
  std::size_t group;
  std::size_t from;
  std::size_t to;
};

class Router {
 public:
  explicit Router(Outline& outline) : outline_(outline), load_(outline.groups.size()) {
    for (std::size_t at = 0; at < load_.size(); ++at) {
      load_[at].resize(outline.groups[at].children.size() + 1);
    }
  }

  void route(std::size_t target, const Block::Source& source) {
    find_legs(source.block, target);
    const bool far = outline_.blocks[source.block].readers.size() > most_wired_readers &&
                     target - source.block > near;
    const bool fits =
        source.block < target && !far &&
        std::ranges::all_of(
            legs_,
            [&](const Leg& leg) {
              const std::span<int> gaps = new_gaps(leg, source.block);
              return std::ranges::all_of(gaps, [](int load) { return load < most_lanes; });
            });
    for (const Leg& leg : legs_) {
      if (fits) {
        add_wire(leg, source);
      } else {
        add_stubs(leg, source);
      }
    }
  }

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
  void find_legs(std::size_t source, std::size_t target) {
    legs_.clear();
    const auto holds = [&](std::size_t group, std::size_t block) {
      return block >= outline_.groups[group].begin && block < outline_.groups[group].end;
    };
    const Member* from = &outline_.blocks[source];
    for (; !holds(from->parent, target); from = &outline_.groups[from->parent]) {
      legs_.push_back({from->parent, from->position, none});
    }
    const Member* to = &outline_.blocks[target];
    for (; to->parent != from->parent; to = &outline_.groups[to->parent]) {
      legs_.push_back({to->parent, none, to->position});
    }
    legs_.push_back({from->parent, from->position, to->position});
  }

  // The gaps between the group's children that the net does not yet run through.
  std::span<int> new_gaps(const Leg& leg, std::size_t net) {
    std::vector<int>& load = load_[leg.group];
    const auto known = reached_.find({leg.group, net});
    const std::size_t first = known != reached_.end() ? known->second : leg.from + 1;
    const std::size_t end = std::min(leg.to, load.size() - 1) + 1;
    return first < end ? std::span(load).subspan(first, end - first) : std::span<int>();
  }

  void add_wire(const Leg& leg, const Block::Source& source) {
    const std::span<int> gaps = new_gaps(leg, source.block);
    for (int& load : gaps) ++load;
    if (!gaps.empty()) {
      reached_[{leg.group, source.block}] =
          static_cast<std::size_t>(gaps.data() - load_[leg.group].data()) + gaps.size();
    }
    outline_.groups[leg.group].links.push_back({source.block, leg.from, leg.to, source.sides});
  }

  void add_stubs(const Leg& leg, const Block::Source& source) {
    const auto stubs = [&](std::size_t position, Side side) -> Stubs& {
      const Item item = outline_.groups[leg.group].children[position];
      return item.is_group ? outline_.groups[item.index].stubs[side]
                           : outline_.blocks[item.index].stubs[side];
    };
    for (const Side side : both_sides) {
      if (!source.sides[side]) continue;
      if (leg.from != none) ++stubs(leg.from, side).readers;
      if (leg.to == none) continue;
      std::vector<std::size_t>& sources = stubs(leg.to, side).sources;
      if (std::ranges::count(sources, source.block) == 0) sources.push_back(source.block);
    }
  }

  Outline& outline_;
  std::vector<std::vector<int>> load_;  // For each group, the nets that pass before each child.
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> reached_;
  std::vector<Leg> legs_;
};

}  // namespace

void add_links(Outline& outline) {
  // Short links first, so that they get the lanes.
  std::vector<std::pair<std::size_t, const Block::Source*>> links;
  for (std::size_t target = 0; target < outline.blocks.size(); ++target) {
    for (const Block::Source& source : outline.blocks[target].sources) {
      links.emplace_back(target, &source);
    }
  }
  std::ranges::stable_sort(links, {},
                           [](const auto& link) { return link.first - link.second->block; });
  Router router(outline);
  for (const auto& [target, source] : links) router.route(target, *source);
  router.merge_duplicates();
}

}  // namespace twinlens
