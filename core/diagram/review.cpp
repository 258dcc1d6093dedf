#include "core/diagram/review.h"

#include <fmt/format.h>
#include <algorithm>

#include "core/base/printable.h"
#include "core/diagram/navigation.h"
#include "core/diagram/sizes.h"

namespace twinlens {
namespace {

// More changes than this make no readable picture. The gaps count the rest.
constexpr std::size_t most_changes = 40;

bool is_changed(const Block& block) {
  return block.status != DiffStatus::Same || !block.changes.empty();
}

// The blocks to draw in full. Findings and notes come first, then the most severe changes.
std::set<std::size_t> blocks_to_show(const Outline& outline, std::set<std::size_t> shown) {
  for (const auto& [block, finding] : outline.cache.finding_pins) {
    if (block == outline.cache.finding_blocks[finding]) shown.insert(block);
  }
  std::vector<std::size_t> edited;
  for (std::size_t at = 0; at < outline.blocks.size(); ++at) {
    if (outline.blocks[at].is_edited()) {
      edited.push_back(at);
    }
  }
  if (edited.empty() && shown.empty()) edited = changed_blocks(outline);
  std::ranges::stable_sort(edited, std::greater(), [&](std::size_t at) {
    return outline.blocks[at].kind == Block::Kind::Output || is_edit(outline.blocks[at].status);
  });
  shown.insert(edited.begin(), std::ranges::next(edited.begin(), most_changes, edited.end()));
  return shown;
}

// Stacks stretches of neighbouring blocks, with a gap for each stretch that is left out.
class ReviewBuilder {
 public:
  ReviewBuilder(const Outline& outline, std::set<std::size_t> shown, const Progress& progress)
      : outline_(outline), shown_(std::move(shown)), progress_(progress) {}

  Drawing build() {
    drawing_.width = sizes::review_width;
    drawing_.is_review = true;
    drawing_.placement_of_block.resize(outline_.blocks.size(), none);
    drawing_.placement_of_group.resize(outline_.groups.size(), none);
    for (std::size_t begin = 0, end = 0; begin < outline_.blocks.size(); begin = end) {
      while (end < outline_.blocks.size() && is_drawn(end) == is_drawn(begin)) ++end;
      if (is_drawn(begin)) {
        add_stretch(begin, end);
      } else {
        add_gap(begin, end);
      }
    }
    // Stretches were placed around x = 0, since the widest was not known yet.
    for (Placement& placement : drawing_.placements) placement.area.x += drawing_.width / 2;
    for (Wire& wire : drawing_.wires) {
      wire.from.x += drawing_.width / 2;
      wire.to.x += drawing_.width / 2;
    }
    return std::move(drawing_);
  }

 private:
  bool is_drawn(std::size_t block) const {
    return shown_.contains(block) || shown_.contains(block - 1) || shown_.contains(block + 1);
  }

  void add_gap(std::size_t begin, std::size_t end) {
    const auto blocks = std::span(outline_.blocks).subspan(begin, end - begin);
    const auto changed = std::ranges::count_if(blocks, is_changed);
    drawing_.gaps.push_back(
        {drawing_.height, changed == 0 ? counted(blocks.size(), "unchanged layer")
                                       : fmt::format("{} not shown, {} of them with differences",
                                                     counted(blocks.size(), "layer"), changed)});
    drawing_.height += sizes::review_gap;
  }

  void add_stretch(std::size_t begin, std::size_t end) {
    std::vector<Box> boxes;
    std::vector<Link> links;
    for (std::size_t at = begin; at < end; ++at) {
      Box& box =
          boxes.emplace_back(shown_.contains(at) ? sizes::card_box(outline_, {false, at}, false)
                                                 : Box{.height = sizes::header});
      box.width = sizes::review_width;
      for (const Block::Source& source : outline_.blocks[at].sources) {
        if (source.block >= begin && source.block < at) {
          links.push_back({source.block, source.block - begin, at - begin, source.sides});
        }
      }
    }
    const Arrangement arrangement = arranger_.arrange(boxes, links, progress_);
    const auto moved = [&](Point point) {
      return Point{point.x - (arrangement.width / 2), point.y + drawing_.height};
    };
    const std::size_t first = drawing_.placements.size();
    for (std::size_t at = 0; at < boxes.size(); ++at) {
      const Point corner = moved(arrangement.corners[at]);
      drawing_.placement_of_block[begin + at] = drawing_.placements.size();
      drawing_.placements.push_back(
          {.item = {false, begin + at},
           .area = {corner.x, corner.y, boxes[at].width, boxes[at].height},
           .is_context = !shown_.contains(begin + at)});
    }
    for (const Wire& wire : arrangement.wires) {
      drawing_.wires.push_back({moved(wire.from), moved(wire.to), wire.net, wire.sides,
                                wire.arrives_at == none ? none : first + wire.arrives_at});
    }
    drawing_.width = std::max(drawing_.width, arrangement.width);
    drawing_.height += arrangement.height;
  }

  const Outline& outline_;
  std::set<std::size_t> shown_;
  const Progress& progress_;
  Arranger arranger_;
  Drawing drawing_;
};

}  // namespace

Drawing review_drawing(const Outline& outline, const std::set<std::size_t>& noted,
                       const Progress& progress) {
  return ReviewBuilder(outline, blocks_to_show(outline, noted), progress).build();
}

}  // namespace twinlens
