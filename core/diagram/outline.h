// The contents of one comparison's diagram, before layout gives them positions. The reference's
// pane and the candidate's pane draw the same outline, which keeps the two aligned.
//
// A *block* is the smallest thing drawn, usually one pair. A *group* is a range of blocks, usually
// one module. An *item* is a block or a group. A block or a closed group is painted as a *card*,
// and an open group as a *frame* around its children. A *link* between two blocks is drawn as a
// *wire*, or else only named by a *stub*, which is a line of text on a card.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/diagram/block_map.h"
#include "core/layout/arrange.h"
#include "core/results/ranking.h"
#include "core/text/verdict.h"
#include "core/view/annotations.h"

namespace twinlens {

// Identifies a block or a group of an outline. The user selects items.
struct Item {
  bool is_group = false;
  std::size_t index = 0;  // Into `Outline::groups` or `Outline::blocks`.

  bool operator==(const Item&) const = default;
};

// The links of one item that are named on its card instead of drawn, because they run far, run
// backwards or would crowd the drawing.
struct Stubs {
  std::vector<std::size_t> sources;  // The blocks that such links arrive from.
  std::size_t readers = 0;           // How many such links leave the item.
};

// The fields that blocks and groups have in common.
struct ItemInfo {
  std::string name;
  DiffStatus status = DiffStatus::Same;  // For a group, the most severe status inside it.
  Sides<bool> sides{};                   // Which of the two models have the item.
  std::size_t parent = none;             // The enclosing group; `none` for group 0.
  std::size_t position = 0;              // The index among the parent's children.
  Sides<Stubs> stubs;
  // The lines on the card that say what was edited, such as "dilation 1 → 2".
  std::vector<std::string> changes;

  // Whether the item was edited, and not only quantized or fused.
  bool is_edited() const { return is_edit(status) || !changes.empty(); }
};

// The nodes that share one card: a pair, an unmatched node or quantizer, or an auxiliary node
// (shape arithmetic or an assertion). Each output of the model is a block too, with no nodes.
struct Block : ItemInfo {
  enum class Kind : std::uint8_t { Pair, Unmatched, Auxiliary, Output };

  // A block that this block reads from, and which of the two models have that link.
  struct Source {
    std::size_t block = none;
    Sides<bool> sides{};
  };

  Kind kind = Kind::Pair;
  std::size_t index = none;  // Into the comparison's pairs or outputs; `none` for other kinds.
  std::optional<Metatype> metatype;       // Absent for an output.
  std::string_view module;                // The module path that the block is grouped under.
  Sides<std::vector<std::size_t>> nodes;  // Into each model's nodes.
  // The card's rows, from the top. A row holds a node of each model, or `none` for a model that has
  // no counterpart.
  std::vector<Sides<std::size_t>> rows;
  // The quantizers that are drawn as diamonds on the incoming and the outgoing wire, as indices
  // into each model's quantizers; `none` where there is no diamond.
  Sides<std::size_t> quantizer_above{none, none};
  Sides<std::size_t> quantizer_below{none, none};
  // The pairs that do nothing at inference, such as a dropout, and read this block. They have no
  // card of their own, and their nodes are not among `nodes`.
  std::vector<std::size_t> folded_pairs;
  std::vector<Source> sources;
  std::vector<std::size_t> readers;  // The blocks that read from this block.
};

// Consecutive blocks of one module, with two children or more. A module whose blocks are
// interrupted by others gets a group for each range. Group 0 is the whole model.
struct Group : ItemInfo {
  // Identifies the group in saved views: the module's path, with "#2" and so on for its later
  // ranges.
  std::string key;
  std::string type;       // The module's class; empty if unknown.
  std::size_t depth = 0;  // How many groups enclose this group.
  std::size_t begin = 0;  // The first block inside.
  std::size_t end = 0;    // One past the last block inside.
  // True if the group is not a module, but neighbours of little interest that start out closed:
  // unchanged blocks, or operators that only compute masks and indices.
  bool is_synthetic = false;
  std::vector<Item> children;
  // The links that are drawn as wires at this level. Their ends are positions in `children`, and
  // their `net` is the source block.
  std::vector<Link> links;
  std::size_t output = none;  // The last block that a block after the group reads, or `none`.
  std::size_t worst = none;   // The block with the lowest SQNR, or `none`.
};

// Facts that take a pass over all pairs. They are computed once with the outline, so that the UI
// thread only looks them up.
struct OutlineCache {
  std::vector<const Measurement*> measurements;            // By block; see `Outline::measurement`.
  std::vector<std::optional<double>> ranking_sqnrs;        // By block; see `Outline::ranking_sqnr`.
  std::vector<std::optional<double>> local_ranking_sqnrs;  // The same for the local SQNR.
  std::vector<std::size_t> worst_pairs;             // As the function of that name gives them.
  Sides<std::vector<std::string>> quantizer_names;  // By quantizer of each model.
  // By finding: the block that it blames first, or `none` if it names no place.
  std::vector<std::size_t> finding_blocks;
  // Each block that a finding blames, with that finding's index.
  std::set<std::pair<std::size_t, std::size_t>> finding_pins;
  std::size_t changes = 0;               // How many entries the list of changes has.
  bool has_local = false;                // Whether the shown candidate has local SQNRs.
  bool any_has_local = false;            // Whether any candidate has local SQNRs.
  ChangeSet what_if;                     // The what-if that the shown candidate was measured under.
  std::set<std::size_t> what_if_blocks;  // The blocks that the what-if changes.
};

// The blocks, groups and links of the reference and one candidate. An outline is not changed after
// construction, so any thread may read it.
struct Outline {
  // Builds the outline for the candidate that `choices` names, or for the first if there is no such
  // candidate.
  Outline(std::shared_ptr<const Report> source, const Presentation& choices);

  // The shown candidate's comparison with the reference.
  const Comparison& comparison() const { return report->comparison(presentation.candidate); }
  // The reference, or the shown candidate.
  const ModelInfo& model(Side side) const {
    return side == Reference ? report->reference : comparison().model();
  }
  // Whether the report holds a single model, with no candidate.
  bool is_alone() const { return report->candidates.empty(); }
  // The item's name, parent and other fields that blocks and groups share.
  const ItemInfo& item_info(Item item) const;

  // The pair that the block shows; null if the block is of another kind, or is `none`.
  const Pair* pair(std::size_t block) const;
  // What was measured at the block's pair. Every figure is absent for a block of another kind.
  const PairMeasurements& pair_figures(std::size_t block) const;
  // The names of the tensors that are compared at a pair or an output; empty for any other block.
  std::span<const ValueNames> values(std::size_t block) const;
  // The measurement of one of those tensors; null if there is no such tensor, and before a run.
  const Measurement* measurement(std::size_t block, std::size_t result) const;
  // The measurement of the block's worst result; null if nothing was measured.
  const Measurement* measurement(std::size_t block) const {
    return block == none ? nullptr : cache.measurements[block];
  }
  // That measurement's SQNR in dB, for ranking: infinity if the tensors are equal, and minus
  // infinity for noise with no signal or for NaNs on one side only. Absent if no SQNR applies.
  std::optional<double> ranking_sqnr(std::size_t block) const {
    return block == none ? std::nullopt : cache.ranking_sqnrs[block];
  }
  // The first of the item's blocks, and one past the last.
  std::pair<std::size_t, std::size_t> blocks_of(Item item) const;
  // The block whose SQNR heads the item's card: a block itself, or a group's `output`, which may be
  // `none`.
  std::size_t output_of(Item item) const {
    return item.is_group ? groups[item.index].output : item.index;
  }

  // The block of the model's output with this index. Output blocks come last.
  std::size_t output_block(std::size_t output) const {
    return blocks.size() - comparison().structure.outputs.size() + output;
  }
  // An item's name without the part that its parent's frame already shows.
  std::string_view short_name(Item item) const { return short_name(item_info(item).name, item); }
  // The same for another name that stands for the item.
  std::string_view short_name(std::string_view name, Item item) const;
  // The indices of the findings that blame the item, or a block inside it.
  std::set<std::size_t> findings_on(Item item) const;
  // The block that a verdict on the shown candidate points to, or `none`.
  std::size_t block_of(const Verdict& verdict) const;
  // The block that shows a model's quantizer, or `none`.
  std::size_t block_of_quantizer(Side side, std::size_t quantizer) const;
  // The indices of a model's quantizers that have a node in the block.
  std::vector<std::size_t> quantizers_in(Side side, std::size_t block) const;
  // A key that finds the block again after the models are reloaded. An output block has no key.
  std::optional<NodeKey> key_of(std::size_t block) const;
  // The block that holds the key's node, if this outline shows that node.
  std::optional<std::size_t> find_block(const NodeKey& key) const;
  // The group with this `Group::key`, if there is one.
  std::optional<std::size_t> find_group(std::string_view key) const;
  // Finds this outline's equivalent of an `item` of `other`, which is an outline of the same models
  // or of other versions of them.
  std::optional<Item> translate(const Outline& other, Item item) const;

  std::shared_ptr<const Report> report;
  Presentation presentation;  // Which candidate is shown, and what is folded or hidden.
  std::vector<Block> blocks;  // In execution order.
  std::vector<Group> groups;  // A parent comes before its children.
  std::vector<std::size_t> block_of_pair;         // A folded pair has the block that it reads.
  Sides<std::vector<std::size_t>> block_of_node;  // `none` for a node that is not shown.
  // The quantizer that each node is part of; `none` for other nodes, including operators that
  // quantize inside their kernel or have quantized weights.
  Sides<std::vector<std::size_t>> quantizer_of_node;
  OutlineCache cache;
  BlockMap block_map;
};

// The steps of `Outline`'s constructor, in order.
//
// Fills `blocks`, and the tables that are indexed by pair and by node.
void add_blocks(Outline& outline);
// Fills `groups`, and sets each block's module and parent.
void add_groups(Outline& outline);
// Turns each link between blocks into wires in `Group::links`, or into stubs.
void add_links(Outline& outline);

}  // namespace twinlens
