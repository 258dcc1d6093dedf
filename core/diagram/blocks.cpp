// Turns pairs and unmatched nodes into blocks, sorts them into execution order, and links them.

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "core/diagram/outline.h"
#include "core/text/difference_text.h"
#include "core/text/output_text.h"

namespace twinlens {
namespace {

class BlockBuilder {
 public:
  explicit BlockBuilder(Outline& outline) : outline_(outline), blocks_(outline.blocks) {
    for (const Side side : both_sides) {
      const ModelInfo& model = outline.model(side);
      outline.block_of_node[side].resize(model.nodes.size(), none);
      outline.quantizer_of_node[side].resize(model.nodes.size(), none);
      on_input_[side].resize(model.nodes.size());
      for (std::size_t at = 0; at < model.quantizers.size(); ++at) {
        if (!model.quantizers[at].has_own_nodes()) continue;
        for (const std::size_t id : model.quantizers[at].nodes) {
          outline.quantizer_of_node[side][id] = at;
        }
      }
    }
  }

  void build() {
    const Comparison& comparison = outline_.comparison();
    blocks_.reserve(comparison.pairs().size() + comparison.structure.outputs.size());
    for (std::size_t at = 0; at < comparison.pairs().size(); ++at) add_pair(at);
    for (const Side side : both_sides) add_unmatched(side);
    join_replacements();
    if (outline_.presentation.show_auxiliary) add_auxiliary();
    index_nodes();
    if (!outline_.presentation.show_auxiliary) fold_no_ops();
    sort_blocks();
    index_nodes();
    for (std::size_t block = 0; block < blocks_.size(); ++block) link_inputs(block);
    for (std::size_t at = 0; at < comparison.structure.outputs.size(); ++at) add_output(at);
  }

 private:
  const NodeInfo& node(Side side, std::size_t index) const {
    return outline_.model(side).nodes[index];
  }

  // Adds rows that put the two models' nodes side by side, and pads the shorter list with `none`.
  static void append_rows(Block& block, const Sides<std::vector<std::size_t>>& nodes) {
    for (std::size_t at = 0; at < std::max(nodes[Reference].size(), nodes[Candidate].size());
         ++at) {
      Sides<std::size_t>& row = block.rows.emplace_back();
      for (const Side side : both_sides) {
        row[side] = at < nodes[side].size() ? nodes[side][at] : none;
      }
    }
  }

  void add_pair(std::size_t index) {
    const Pair& pair = outline_.comparison().pairs()[index];
    Block block{{pair.name, pair.status}, Block::Kind::Pair, index, pair.metatype};
    block.nodes = pair.nodes;
    block.changes = change_lines(pair, {&outline_.model(Reference), &outline_.model(Candidate)});
    Sides<std::vector<std::size_t>> before;
    Sides<std::vector<std::size_t>> after;
    for (const Side side : both_sides) {
      for (const std::size_t id : pair.nodes[side]) {
        if (node(side, id).kind != NodeKind::Quantizer) continue;
        const bool on_input = on_input_[side][id] = id < pair.main_node(side);
        if (outline_.presentation.unfold_quantizers) {
          (on_input ? before : after)[side].push_back(id);
        } else if (outline_.quantizer_of_node[side][id] != none) {
          (on_input ? block.quantizer_above : block.quantizer_below)[side] =
              outline_.quantizer_of_node[side][id];
        }
      }
    }
    append_rows(block, before);
    block.rows.insert(block.rows.end(), pair.operators.begin(), pair.operators.end());
    append_rows(block, after);
    add(std::move(block));
  }

  void add(Block block) {
    for (const Side side : both_sides) block.sides[side] = !block.nodes[side].empty();
    blocks_.push_back(std::move(block));
  }

  std::size_t add_single(Side side, std::size_t id, Block::Kind kind, DiffStatus status) {
    const NodeInfo& info = node(side, id);
    Block block{{qualified_name(info), status}, kind, none, info.metatype};
    block.nodes[side] = {id};
    append_rows(block, block.nodes);
    add(std::move(block));
    return blocks_.size() - 1;
  }

  // Adds a block for each unmatched node of one model. The nodes of one quantizer share a block.
  void add_unmatched(Side side) {
    std::unordered_map<std::size_t, std::size_t> block_of_quantizer;
    for (const std::size_t id : outline_.comparison().structure.unmatched[side]) {
      const std::size_t quantizer = outline_.quantizer_of_node[side][id];
      if (const auto shared = block_of_quantizer.find(quantizer);
          shared != block_of_quantizer.end()) {
        Block& block = blocks_[shared->second];
        block.nodes[side].push_back(id);
        block.rows.clear();
        append_rows(block, block.nodes);
        continue;
      }
      const DiffStatus status = side == Reference ? DiffStatus::Removed : DiffStatus::Added;
      const std::size_t block = add_single(side, id, Block::Kind::Unmatched, status);
      if (quantizer != none) block_of_quantizer[quantizer] = block;
    }
  }

  // Where a module has lost as many operators of a metatype as it has gained, each removed operator
  // shares a block with the added one that replaces it. They still count as unmatched.
  void join_replacements() {
    std::map<std::pair<std::string_view, Metatype>, Sides<std::vector<std::size_t>>> kinds;
    for (std::size_t at = outline_.comparison().pairs().size(); at < blocks_.size(); ++at) {
      const Side side = blocks_[at].sides[Reference] ? Reference : Candidate;
      const NodeInfo& info = node(side, blocks_[at].nodes[side][0]);
      if (info.kind == NodeKind::Operator) kinds[{info.module, info.metatype}][side].push_back(at);
    }
    for (const auto& [kind, members] : kinds) {
      if (members[Reference].size() != members[Candidate].size()) continue;
      for (std::size_t at = 0; at < members[Reference].size(); ++at) {
        Block& block = blocks_[members[Reference][at]];
        Block& replacement = blocks_[members[Candidate][at]];
        block.nodes[Candidate] = {block.rows[0][Candidate] = replacement.nodes[Candidate][0]};
        block.name += " → " + node(Candidate, block.nodes[Candidate][0]).name;
        block.status = DiffStatus::Changed;
        block.sides[Candidate] = true;
        replacement.sides[Candidate] = false;
      }
    }
    std::erase_if(blocks_, [](const Block& block) { return block.sides == Sides<bool>{}; });
  }

  // Adds blocks for shape and assertion nodes. These nodes are never matched, but two with the same
  // name and operator share a block to save room.
  void add_auxiliary() {
    std::unordered_map<std::string_view, std::size_t> by_name;
    for (const Side side : both_sides) {
      for (std::size_t id = 0; id < outline_.model(side).nodes.size(); ++id) {
        const NodeInfo& info = node(side, id);
        if (info.kind != NodeKind::Auxiliary) continue;
        const auto same_name = side == Candidate ? by_name.find(info.name) : by_name.end();
        if (same_name != by_name.end() &&
            node(Reference, blocks_[same_name->second].rows[0][Reference]).op == info.op) {
          Block& block = blocks_[same_name->second];
          block.nodes[side] = {block.rows[0][side] = id};
          block.sides[side] = true;
          continue;
        }
        const std::size_t block = add_single(side, id, Block::Kind::Auxiliary, DiffStatus::Same);
        if (side == Reference) by_name[info.name] = block;
      }
    }
  }

  // Fills the tables that lead from pairs and nodes to blocks.
  void index_nodes() {
    outline_.block_of_pair.resize(outline_.comparison().pairs().size());
    for (std::size_t at = 0; at < blocks_.size(); ++at) {
      if (blocks_[at].kind == Block::Kind::Pair) outline_.block_of_pair[blocks_[at].index] = at;
      for (const Side side : both_sides) {
        for (const std::size_t id : blocks_[at].nodes[side]) outline_.block_of_node[side][id] = at;
      }
      for (const std::size_t pair : blocks_[at].folded_pairs) index_folded(pair, at);
    }
  }

  void index_folded(std::size_t pair, std::size_t host) {
    outline_.block_of_pair[pair] = host;
    for (const Side side : both_sides) {
      for (const std::size_t id : outline_.comparison().pairs()[pair].nodes[side]) {
        outline_.block_of_node[side][id] = host;
      }
    }
  }

  // Whether the node returns its one input unchanged. A dropout in training mode does not.
  static bool is_no_op(const NodeInfo& info) {
    return info.metatype == Metatype::Identity && info.inputs.size() == 1 &&
           std::ranges::none_of(info.settings, [](const Setting& setting) {
             return setting.name.starts_with("train") && setting.value == SettingValue{true};
           });
  }

  // The block that a pair can be folded into, or `none`. The pair must do nothing in either model,
  // read the same pair in both, and have no edit of its own to show.
  std::size_t host_for(const Block& block) const {
    const Pair& pair = outline_.comparison().pairs()[block.index];
    const auto is_cast = [](const Difference& each) {
      return kind_of(each) == DifferenceKind::Type;
    };
    if (pair.metatype != Metatype::Identity || !std::ranges::all_of(pair.differences, is_cast)) {
      return none;
    }
    std::set<std::size_t> hosts;
    for (const Side side : both_sides) {
      for (const std::size_t id : block.nodes[side]) {
        if (!is_no_op(node(side, id))) return none;
        hosts.insert(source_block(side, node(side, id).inputs[0].node));
      }
    }
    const Pair* host = hosts.size() == 1 ? outline_.pair(*hosts.begin()) : nullptr;
    return host != nullptr && host != &pair && host->results.size() == 1 ? *hosts.begin() : none;
  }

  // Folds the pairs that do nothing at inference into the blocks that they read.
  void fold_no_ops() {
    for (std::size_t at = 0; at < outline_.comparison().pairs().size(); ++at) {
      const std::size_t host = host_for(blocks_[at]);
      if (host >= at) continue;
      blocks_[host].folded_pairs.push_back(at);
      index_folded(at, host);
    }
    // Until the blocks are sorted, a pair's own block has the pair's index.
    std::erase_if(blocks_, [&](const Block& block) {
      return block.kind == Block::Kind::Pair && outline_.block_of_pair[block.index] != block.index;
    });
    index_nodes();
  }

  // The block that computes the node's value, or `none`. An input quantizer that several pairs
  // share is listed with the first of them, though it is not that pair's result, so the search
  // passes through input quantizers.
  std::size_t source_block(Side side, std::size_t id) const {
    while (on_input_[side][id]) {
      if (node(side, id).inputs.empty()) return none;
      id = node(side, id).inputs[0].node;
    }
    return outline_.block_of_node[side][id];
  }

  // Sorts the blocks into the reference's execution order. A block that only the candidate has
  // comes right after its last input.
  void sort_blocks() {
    // A block's key is a position in the reference, then 0 or, for an added block, 1 + its position
    // in the candidate.
    std::vector<std::pair<std::size_t, std::size_t>> keys(blocks_.size());
    for (std::size_t at = 0; at < blocks_.size(); ++at) {
      if (const Pair* pair = outline_.pair(at)) {
        keys[at].first = pair->main_node(Reference);
      } else if (blocks_[at].sides[Reference]) {
        keys[at].first = blocks_[at].nodes[Reference][0];
      }
    }
    std::size_t previous = 0;
    for (std::size_t id = 0; id < outline_.model(Candidate).nodes.size(); ++id) {
      const std::size_t block = outline_.block_of_node[Candidate][id];
      if (block == none) continue;
      if (!blocks_[block].sides[Reference] && keys[block].second == 0) {
        const std::vector<PortInfo>& inputs = node(Candidate, id).inputs;
        keys[block] = {inputs.empty() ? previous : 0, id + 1};
        for (const PortInfo& input : inputs) {
          const std::size_t source = source_block(Candidate, input.node);
          if (source != none) keys[block].first = std::max(keys[block].first, keys[source].first);
        }
      }
      previous = keys[block].first;
    }
    std::vector<std::size_t> order(blocks_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t at) { return keys[at]; });
    std::vector<Block> sorted;
    sorted.reserve(blocks_.capacity());
    for (const std::size_t at : order) sorted.push_back(std::move(blocks_[at]));
    blocks_ = std::move(sorted);
  }

  // Records that, in one model, `block` reads the value of `source_node`.
  void link(Side side, std::size_t source_node, std::size_t block) {
    const std::size_t source = source_node == none ? none : source_block(side, source_node);
    if (source == none || source == block) return;
    std::vector<Block::Source>& sources = blocks_[block].sources;
    auto known = std::ranges::find(sources, source, &Block::Source::block);
    if (known == sources.end()) {
      known = sources.insert(known, {source});
      blocks_[source].readers.push_back(block);
    }
    known->sides[side] = true;
  }

  void link_inputs(std::size_t block) {
    for (const Side side : both_sides) {
      for (const std::size_t id : blocks_[block].nodes[side]) {
        for (const PortInfo& input : node(side, id).inputs) link(side, input.node, block);
      }
    }
  }

  void add_output(std::size_t index) {
    blocks_.push_back(
        {{output_label(outline_.comparison().structure, index)}, Block::Kind::Output, index});
    const Structure& structure = outline_.comparison().structure;
    if (std::ranges::count(structure.rewired_outputs, index) > 0) {
      blocks_.back().changes.emplace_back("comes from another place");
    }
    if (std::ranges::count(structure.interface_differences, index, &InterfaceDifference::output) >
        0) {
      blocks_.back().changes.emplace_back("has another key or constant value");
    }
    for (const Side side : both_sides) {
      const std::vector<PortInfo>& outputs = outline_.model(side).outputs;
      blocks_.back().sides[side] = index < outputs.size();
      if (index < outputs.size()) link(side, outputs[index].node, blocks_.size() - 1);
    }
  }

  Outline& outline_;
  std::vector<Block>& blocks_;
  // By node: whether it is a quantizer node that comes before its pair's operators.
  Sides<std::vector<bool>> on_input_;
};

}  // namespace

void add_blocks(Outline& outline) { BlockBuilder(outline).build(); }

}  // namespace twinlens
