#include "core/diagram/navigation.h"

#include <algorithm>
#include <limits>
#include <unordered_map>

namespace twinlens {

std::vector<std::size_t> worst_blocks(const Outline& outline) {
  std::vector<std::size_t> blocks;
  for (const std::size_t pair : outline.cache.worst_pairs) {
    const std::size_t block = outline.block_of_pair[pair];
    if (outline.blocks[block].index != pair) continue;  // The pair is folded into another.
    const std::optional<double> db = outline.ranking_sqnr(block);
    if (db && *db < std::numeric_limits<double>::infinity()) blocks.push_back(block);
  }
  return blocks;
}

std::vector<std::size_t> changed_blocks(const Outline& outline) {
  std::vector<std::size_t> blocks;
  for (std::size_t at = 0; at < outline.blocks.size(); ++at) {
    if (outline.blocks[at].status != DiffStatus::Same) blocks.push_back(at);
  }
  return blocks;
}

std::vector<std::size_t> search_blocks(const Outline& outline,
                                       const std::function<bool(const std::string&)>& matches,
                                       const Progress& progress) {
  // Many nodes share an operator, a metatype or a module, so each such text is tested only once.
  std::unordered_map<std::string_view, bool> tested;
  const auto cached_matches = [&](std::string_view text) {
    const auto [entry, is_new] = tested.try_emplace(text);
    if (is_new) entry->second = matches(std::string(text));
    return entry->second;
  };
  const auto node_matches = [&](const ModelInfo& model, const NodeInfo& node) {
    const auto type = model.module_classes.find(node.module);
    return cached_matches(node.op) || cached_matches(metatype_name(node.metatype)) ||
           cached_matches(node.module) ||
           (type != model.module_classes.end() && cached_matches(type->second)) ||
           matches(node.name);
  };
  std::vector<std::size_t> found;
  for (std::size_t at = 0; at < outline.blocks.size(); ++at) {
    progress.check();
    const Block& block = outline.blocks[at];
    const auto side_matches = [&](Side side) {
      const ModelInfo& model = outline.model(side);
      const auto any_matches = [&](const std::vector<std::size_t>& nodes) {
        return std::ranges::any_of(
            nodes, [&](std::size_t id) { return node_matches(model, model.nodes[id]); });
      };
      return any_matches(block.nodes[side]) ||
             std::ranges::any_of(block.folded_pairs, [&](std::size_t pair) {
               return any_matches(outline.comparison().pairs()[pair].nodes[side]);
             });
    };
    if (matches(block.name) || std::ranges::any_of(both_sides, side_matches)) found.push_back(at);
  }
  return found;
}

std::vector<Relation> trace(const Outline& outline, Item item) {
  std::vector<Relation> relations(outline.blocks.size());
  const auto [begin, end] = outline.blocks_of(item);
  for (const Relation relation : {Relation::Upstream, Relation::Downstream}) {
    std::vector<std::size_t> open;
    for (std::size_t at = begin; at < end; ++at) {
      relations[at] = Relation::Itself;
      open.push_back(at);
    }
    const auto visit = [&](std::size_t block) {
      if (relations[block] != Relation::Unrelated) return;
      relations[block] = relation;
      open.push_back(block);
    };
    while (!open.empty()) {
      const Block& block = outline.blocks[open.back()];
      open.pop_back();
      if (relation == Relation::Upstream) {
        for (const Block::Source& source : block.sources) visit(source.block);
      } else {
        for (const std::size_t reader : block.readers) visit(reader);
      }
    }
  }
  return relations;
}

}  // namespace twinlens
