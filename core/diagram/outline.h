// What is drawn for one comparison, before it has a place: blocks, the modules that group them, and
// the links between them. Both panes draw the same outline, which is what keeps them aligned.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <string_view>
#include "core/layout/arrange.h"
#include "core/report/annotations.h"
#include "core/report/intervention.h"
#include "core/report/report.h"

namespace twinlens {

// A block or a group: what can be selected.
struct Item {
  bool is_group = false;
  std::size_t index = 0;

  bool operator==(const Item&) const = default;
};

// Links that are named instead of drawn, since they run far or backwards.
struct Stubs {
  std::vector<std::size_t> sources;  // Blocks.
  std::size_t readers = 0;
};

// What blocks and groups have in common.
struct Member {
  std::string name;
  Change change = Change::Same;  // For a group, the gravest inside.
  Sides<bool> sides{};           // The panes that it appears in.
  std::size_t parent = none;     // A group.
  std::size_t position = 0;      // Among the parent's children.
  Sides<Stubs> stubs;
};

// A pair, an unmatched node, a shape or assertion node, or one of the model's outputs.
struct Block : Member {
  enum class Kind : std::uint8_t { Pair, Unmatched, Auxiliary, Output };

  struct Source {
    std::size_t block = none;
    Sides<bool> sides{};
  };

  Kind kind = Kind::Pair;
  std::size_t index = none;  // Into the comparison's pairs or outputs.
  std::string metatype;
  std::string_view module;
  Sides<std::vector<std::size_t>> nodes;
  std::vector<Sides<std::size_t>> rows;  // The nodes that are drawn, counterparts side by side.
  // The quantizers that are folded into marks on the wires in and out, by their index.
  Sides<std::size_t> mark_above{none, none};
  Sides<std::size_t> mark_below{none, none};
  std::vector<Source> sources;
  std::vector<std::size_t> readers;
};

// One unbroken run of a module's blocks, with two children or more. Group 0 is the whole model.
struct Group : Member {
  std::string key;  // Its path, with "#2" and so on for the module's later runs.
  std::string type;
  std::size_t depth = 0;
  std::size_t begin = 0;  // Its blocks.
  std::size_t end = 0;
  bool is_stretch = false;  // No module, but neighbours that are best kept closed.
  std::vector<Item> children;
  std::vector<Link> links;    // Between the children's positions; a net is the source block.
  std::size_t output = none;  // The last block that is read outside.
  std::size_t worst = none;   // The block with the lowest SQNR.
};

// What the window would otherwise gather from every pair at each change, and be slow to answer.
struct Digest {
  std::vector<const Measurement*> measurements;  // For each block.
  std::vector<std::optional<double>> standings;
  std::vector<std::optional<double>> local_standings;
  std::vector<std::size_t> worst_pairs;
  std::size_t steepest_pair = none;
  std::size_t parting_pair = none;
  std::size_t changes = 0;
  bool has_local = false;
  bool any_has_local = false;  // Of all the candidates.
  Intervention what_if;
  std::set<std::size_t> supposed_blocks;  // Those that it changes.
};

struct Outline {
  Outline(std::shared_ptr<const Report> source, const Presentation& choices);

  const Comparison& comparison() const { return report->comparison(presentation.candidate); }
  const ModelInfo& model(Side side) const {
    return side == Reference ? report->reference : comparison().model;
  }
  bool is_alone() const { return report->candidates.empty(); }
  const Member& member(Item item) const;

  // Null for a block that is no pair.
  const Pair* pair(std::size_t block) const;
  // A pair's or an output's; empty for any other block.
  std::span<const Result> results(std::size_t block) const;
  // The worst of them, and its `standing`.
  const Measurement* measurement(std::size_t block) const {
    return block == none ? nullptr : digest.measurements[block];
  }
  std::optional<double> standing_of(std::size_t block) const {
    return block == none ? std::nullopt : digest.standings[block];
  }
  // The first of the item's blocks, and one past the last.
  std::pair<std::size_t, std::size_t> blocks_of(Item item) const;
  // The block whose figure stands for the item; `none` for a group that nothing reads.
  std::size_t output_of(Item item) const {
    return item.is_group ? groups[item.index].output : item.index;
  }

  // The block of one of the model's outputs.
  std::size_t output_block(std::size_t output) const {
    return blocks.size() - comparison().outputs.size() + output;
  }
  // An item's name without the part that its parent's frame already shows.
  std::string_view short_name(Item item) const;
  // Where a quantizer is drawn, or `none`; and the quantizers that are drawn in a block.
  std::size_t block_of_quantizer(Side side, std::size_t quantizer) const;
  std::vector<std::size_t> quantizers_in(Side side, std::size_t block) const;
  std::optional<NodeKey> key_of(std::size_t block) const;
  std::optional<std::size_t> find_block(const NodeKey& key) const;
  std::optional<std::size_t> find_group(std::string_view key) const;
  // The same thing in this outline as `item` is in another, of the same models or of newer ones.
  std::optional<Item> translate(const Outline& other, Item item) const;

  std::shared_ptr<const Report> report;
  Presentation presentation;
  std::vector<Block> blocks;  // In the order in which they run.
  std::vector<Group> groups;  // Parents first.
  std::vector<std::size_t> block_of_pair;
  Sides<std::vector<std::size_t>> block_of_node;
  Sides<std::vector<std::size_t>> quantizer_of_node;
  Digest digest;
};

// The steps that build an outline, in order.
void add_blocks(Outline& outline);
void add_groups(Outline& outline);
void add_links(Outline& outline);

}  // namespace twinlens
