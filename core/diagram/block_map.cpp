#include "core/diagram/block_map.h"

#include <algorithm>
#include <map>

#include "core/base/module_path.h"
#include "core/diagram/outline.h"

namespace twinlens {
namespace {

constexpr std::size_t most_layer_columns = 8;
// A family with more members wins if it covers this share of what the widest family covers.
constexpr double enough_coverage = 0.8;
constexpr std::string_view digits = "0123456789";

// Modules whose names differ only in their numbers.
struct Family {
  std::vector<std::size_t> groups;
  std::size_t blocks = 0;
};

std::string without_digits(std::string name) {
  std::erase_if(name, [](char each) { return digits.find(each) != std::string_view::npos; });
  return name;
}

std::vector<std::size_t> repeated_groups(const Outline& outline) {
  std::map<std::string, Family> families;
  for (std::size_t at = 1; at < outline.groups.size(); ++at) {
    const Group& group = outline.groups[at];
    const bool is_numbered =
        group.name.find_first_of(digits, group.name.rfind('.') + 1) != std::string::npos;
    if (group.is_synthetic || !is_numbered) continue;
    Family& family = families[without_digits(group.name)];
    family.groups.push_back(at);
    family.blocks += group.end - group.begin;
  }
  std::erase_if(families, [](const auto& each) { return each.second.groups.size() < 2; });
  std::size_t widest = 0;
  for (const auto& [pattern, family] : families) widest = std::max(widest, family.blocks);
  Family best;
  for (const auto& [pattern, family] : families) {
    if (static_cast<double>(family.blocks) >= enough_coverage * static_cast<double>(widest) &&
        std::pair(family.groups.size(), family.blocks) >
            std::pair(best.groups.size(), best.blocks)) {
      best = family;
    }
  }
  return best.groups;
}

// The path of a layer with weights inside `module`; empty for any other block.
std::string_view layer_path(const Outline& outline, std::size_t block, std::string_view module) {
  const Pair* pair = outline.pair(block);
  if (pair == nullptr || pair->metatype == Metatype::Normalisation) return {};
  const NodeInfo& node = outline.model(Reference).nodes[pair->main_node(Reference)];
  const bool is_layer = pair->metatype == Metatype::Convolution ||
                        pair->metatype == Metatype::Linear ||
                        (!node.weights.empty() && pair->metatype != Metatype::Arithmetic);
  if (!is_layer || !is_in_module(node.module, module)) return {};
  if (node.module.size() == module.size()) return metatype_name(pair->metatype);
  return std::string_view(node.module).substr(module.size() + 1);
}

// The fewest last parts of `path` that no other path ends in, and that are not just a number.
std::string shortest_label(std::string_view path, const std::vector<std::string_view>& paths) {
  for (std::size_t dot = path.rfind('.'); dot != std::string_view::npos && dot > 0;
       dot = path.rfind('.', dot - 1)) {
    const std::string_view tail = path.substr(dot + 1);
    const auto ends_alike = [&](std::string_view other) {
      return other == tail || other.ends_with(path.substr(dot));
    };
    if (tail.find_first_not_of(digits) != std::string_view::npos &&
        std::ranges::count_if(paths, ends_alike) == 1) {
      return std::string(tail);
    }
  }
  return std::string(path);
}

// Drops the modules that all rows are in, but keeps a word before a bare number.
void shorten_names(std::vector<BlockMap::Row>& rows) {
  const std::string first = rows[0].name;
  std::size_t shared = first.find_first_of(digits);
  for (const BlockMap::Row& row : rows) {
    shared = std::min(shared, static_cast<std::size_t>(std::ranges::mismatch(first, row.name).in1 -
                                                       first.begin()));
  }
  const std::size_t start = shared < 2 ? 0 : first.rfind('.', shared - 2) + 1;
  for (BlockMap::Row& row : rows) row.name.erase(0, start);
}

// The paths of the first few layers that occur in any of the groups.
std::vector<std::string_view> column_paths(const Outline& outline,
                                           const std::vector<std::size_t>& groups) {
  std::vector<std::string_view> paths;
  for (const std::size_t index : groups) {
    const Group& group = outline.groups[index];
    for (std::size_t block = group.begin; block < group.end; ++block) {
      const std::string_view path = layer_path(outline, block, group.name);
      if (!path.empty() && paths.size() < most_layer_columns &&
          std::ranges::count(paths, path) == 0) {
        paths.push_back(path);
      }
    }
  }
  return paths;
}

}  // namespace

std::optional<BlockMap::Cell> BlockMap::cell_of(std::size_t block) const {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t column = 0; column < columns.size(); ++column) {
      if (std::ranges::binary_search(rows[row].cells[column], block)) return Cell{row, column};
    }
  }
  return std::nullopt;
}

BlockMap block_map_of(const Outline& outline) {
  const std::vector<std::size_t> groups = repeated_groups(outline);
  const std::vector<std::string_view> paths = column_paths(outline, groups);
  BlockMap map;
  bool has_others = false;
  // A module that other blocks interrupt has several groups, which share its row.
  std::map<std::string_view, std::size_t> row_named;
  for (const std::size_t index : groups) {
    const Group& group = outline.groups[index];
    const auto [named, is_new] = row_named.try_emplace(group.name, map.rows.size());
    if (is_new) map.rows.emplace_back(group.name, index).cells.resize(paths.size() + 1);
    std::vector<std::vector<std::size_t>>& cells = map.rows[named->second].cells;
    for (std::size_t block = group.begin; block < group.end; ++block) {
      auto column = static_cast<std::size_t>(
          std::ranges::find(paths, layer_path(outline, block, group.name)) - paths.begin());
      if (!cells[column].empty()) column = paths.size();
      has_others |= column == paths.size();
      cells[column].push_back(block);
    }
  }
  if (map.rows.size() < 2 || paths.empty()) return {};
  for (const std::string_view path : paths) map.columns.push_back(shortest_label(path, paths));
  if (has_others) map.columns.emplace_back("other");
  shorten_names(map.rows);
  return map;
}

}  // namespace twinlens
