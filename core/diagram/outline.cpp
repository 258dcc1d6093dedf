#include "core/diagram/outline.h"

#include <algorithm>

#include "core/repair/changes.h"
#include "core/results/quantizer_names.h"
#include "core/text/pair_table.h"

namespace twinlens {
namespace {

// The measurements of a pair's results or of an output; empty for any other block, and before a
// run.
std::span<const Measurement> measurements_of(const Outline& outline, std::size_t block) {
  if (block == none || outline.blocks[block].kind != Block::Kind::Output) {
    return outline.pair_figures(block).results;
  }
  const Measurement* output =
      outline.comparison().measurements.of_output(outline.blocks[block].index);
  return {output, output != nullptr ? 1U : 0U};
}

void pin_findings(const Outline& outline, OutlineCache& cache) {
  constexpr std::size_t most_pinned_nodes = 64;
  for (const Finding& finding : outline.comparison().diagnosis.findings) {
    std::size_t block = none;
    if (finding.quantizer) {
      block = outline.block_of_quantizer(Candidate, *finding.quantizer);
    } else if (!finding.nodes.empty()) {
      block = outline.find_block({outline.presentation.candidate, finding.nodes[0]}).value_or(none);
    }
    const std::size_t index = cache.finding_blocks.size();
    cache.finding_pins.emplace(cache.finding_blocks.emplace_back(block), index);
    const bool blames_each_node =
        finding.cause == Cause::RuntimeDiffers || finding.cause == Cause::Unquantized;
    if (blames_each_node && finding.nodes.size() <= most_pinned_nodes) {
      for (const std::string& node : finding.nodes) {
        cache.finding_pins.emplace(
            outline.find_block({outline.presentation.candidate, node}).value_or(none), index);
      }
    }
    for (const std::size_t member : finding.members) {
      cache.finding_pins.emplace(outline.block_of_quantizer(Candidate, member), index);
    }
  }
  std::erase_if(cache.finding_pins, [](const auto& pin) { return pin.first == none; });
}

OutlineCache compute_cache(const Outline& outline) {
  const Measurements& measurements = outline.comparison().measurements;
  OutlineCache cache{.worst_pairs = worst_pairs(outline.comparison()),
                     .changes = count_differences(outline.comparison().structure),
                     .has_local = measurements.has_local(),
                     .what_if = changes_in(*outline.report, outline.presentation.candidate)};
  cache.any_has_local = std::ranges::any_of(outline.report->candidates, [](const Comparison& each) {
    return each.measurements.has_local();
  });
  for (const Side side : both_sides) {
    cache.quantizer_names[side] =
        quantizer_names(outline.model(side), outline.comparison().structure, side);
  }
  pin_findings(outline, cache);
  for (const std::size_t pair : cache.what_if.float_pairs) {
    cache.what_if_blocks.insert(outline.block_of_pair[pair]);
  }
  for (const auto& [quantizer, rounding] : cache.what_if.quantizers) {
    cache.what_if_blocks.insert(outline.block_of_quantizer(Candidate, quantizer));
  }
  for (std::size_t block = 0; block < outline.blocks.size(); ++block) {
    cache.ranking_sqnrs.push_back(sortable_db(
        cache.measurements.emplace_back(worst_result(measurements_of(outline, block)))));
    cache.local_ranking_sqnrs.push_back(sortable_db(if_any(outline.pair_figures(block).local)));
  }
  return cache;
}

}  // namespace

Outline::Outline(std::shared_ptr<const Report> source, const Presentation& choices)
    : report(std::move(source)), presentation(choices) {
  if (presentation.candidate >= report->candidates.size()) presentation.candidate = 0;
  add_blocks(*this);
  cache = compute_cache(*this);
  add_groups(*this);
  add_links(*this);
  block_map = block_map_of(*this);
}

const ItemInfo& Outline::item_info(Item item) const {
  if (item.is_group) return groups[item.index];
  return blocks[item.index];
}

const Pair* Outline::pair(std::size_t block) const {
  if (block == none || blocks[block].kind != Block::Kind::Pair) return nullptr;
  return &comparison().pairs()[blocks[block].index];
}

const PairMeasurements& Outline::pair_figures(std::size_t block) const {
  return comparison().measurements.of_pair(pair(block) != nullptr ? blocks[block].index : none);
}

const Measurement* Outline::measurement(std::size_t block, std::size_t result) const {
  const std::span<const Measurement> measured = measurements_of(*this, block);
  return result < measured.size() ? &measured[result] : nullptr;
}

std::span<const ValueNames> Outline::values(std::size_t block) const {
  if (const Pair* found = pair(block)) return found->results;
  if (block == none || blocks[block].kind != Block::Kind::Output) return {};
  return std::span(comparison().structure.outputs).subspan(blocks[block].index, 1);
}

std::pair<std::size_t, std::size_t> Outline::blocks_of(Item item) const {
  if (!item.is_group) return {item.index, item.index + 1};
  return {groups[item.index].begin, groups[item.index].end};
}

std::string_view Outline::short_name(std::string_view name, Item item) const {
  const std::size_t parent = item_info(item).parent;
  if (parent == none || parent == 0) return name;
  const std::string& prefix = groups[parent].name;
  if (name.size() > prefix.size() + 1 && name.starts_with(prefix) &&
      (name[prefix.size()] == '.' || name[prefix.size()] == '/')) {
    // A bare index says little, so it keeps its parent's last name: "layers.29".
    const bool is_index =
        name.find_first_not_of("0123456789", prefix.size() + 1) == std::string_view::npos;
    name.remove_prefix(is_index ? prefix.rfind('.') + 1 : prefix.size() + 1);
  }
  if (item.is_group) return name;
  // The names of a subgraph's nodes all start with the subgraph's long name, so drop that too.
  const Block& block = blocks[item.index];
  const Side side = block.sides[Reference] ? Reference : Candidate;
  if (!block.nodes[side].empty() &&
      model(side).nodes[block.nodes[side][0]].name.find('/') != std::string::npos) {
    name.remove_prefix(name.rfind('/') + 1);
  }
  return name;
}

std::optional<NodeKey> Outline::key_of(std::size_t block) const {
  const Pair* paired = pair(block);
  if (paired != nullptr) {
    return NodeKey{none, model(Reference).nodes[paired->main_node(Reference)].name};
  }
  for (const Side side : both_sides) {
    if (blocks[block].nodes[side].empty()) continue;
    return NodeKey{side == Reference ? none : presentation.candidate,
                   model(side).nodes[blocks[block].nodes[side][0]].name};
  }
  return std::nullopt;
}

std::optional<std::size_t> Outline::find_block(const NodeKey& key) const {
  if (key.candidate != none && key.candidate != presentation.candidate) return std::nullopt;
  const Side side = key.candidate == none ? Reference : Candidate;
  const std::vector<NodeInfo>& nodes = model(side).nodes;
  const auto node = std::ranges::find(nodes, key.node, &NodeInfo::name);
  if (node == nodes.end()) return std::nullopt;
  const std::size_t block = block_of_node[side][static_cast<std::size_t>(node - nodes.begin())];
  return block == none ? std::nullopt : std::optional(block);
}

std::optional<std::size_t> Outline::find_group(std::string_view key) const {
  const auto group = std::ranges::find(groups, key, &Group::key);
  if (group == groups.end()) return std::nullopt;
  return static_cast<std::size_t>(group - groups.begin());
}

std::optional<Item> Outline::translate(const Outline& other, Item item) const {
  if (&other == this) return item;
  std::optional<std::size_t> index;
  if (item.is_group) {
    index = find_group(other.groups[item.index].key);
  } else if (const auto key = other.key_of(item.index)) {
    index = find_block(*key);
  } else if (const std::size_t output = other.blocks[item.index].index;
             output < comparison().structure.outputs.size()) {
    index = output_block(output);
  }
  if (!index) return std::nullopt;
  return Item{item.is_group, *index};
}

std::set<std::size_t> Outline::findings_on(Item item) const {
  const auto [begin, end] = blocks_of(item);
  std::set<std::size_t> findings;
  for (auto pin = cache.finding_pins.lower_bound({begin, 0});
       pin != cache.finding_pins.end() && pin->first < end; ++pin) {
    findings.insert(pin->second);
  }
  return findings;
}

std::size_t Outline::block_of(const Verdict& verdict) const {
  if (verdict.finding) return cache.finding_blocks[*verdict.finding];
  return verdict.pair ? block_of_pair[*verdict.pair] : none;
}

std::size_t Outline::block_of_quantizer(Side side, std::size_t quantizer) const {
  for (const std::size_t node : model(side).quantizers[quantizer].nodes) {
    if (block_of_node[side][node] != none) return block_of_node[side][node];
  }
  return none;
}

std::vector<std::size_t> Outline::quantizers_in(Side side, std::size_t block) const {
  std::vector<std::size_t> inside;
  for (std::size_t at = 0; at < model(side).quantizers.size(); ++at) {
    const auto is_here = [&](std::size_t node) { return block_of_node[side][node] == block; };
    if (std::ranges::any_of(model(side).quantizers[at].nodes, is_here)) inside.push_back(at);
  }
  return inside;
}

}  // namespace twinlens
