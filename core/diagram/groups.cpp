// Nests the blocks into groups that follow the module tree.

#include <algorithm>
#include <unordered_map>

#include "core/base/module_path.h"
#include "core/base/printable.h"
#include "core/diagram/outline.h"
#include "core/text/pair_table.h"

namespace twinlens {
namespace {

constexpr std::size_t deepest_group = 32;     // Modules nested deeper than this are drawn flat.
constexpr std::ptrdiff_t fewest_to_fold = 3;  // The fewest neighbours worth folding.

// Consecutive blocks, from `begin` up to but excluding `end`.
struct BlockRange {
  std::size_t begin;
  std::size_t end;
};

// Why neighbours are folded into a synthetic group, which is not a module. For example, a
// transformer starts with dozens of operators that only build its mask, and they would otherwise
// fill the first screen.
enum class Fold : std::uint8_t { None, MasksAndIndices, Unchanged };

// The innermost module that contains both module paths; empty for the top level.
std::string_view common_module(std::string_view a, std::string_view b) {
  while (!is_in_module(b, a)) {
    a = parent_module(a);
  }
  return a;
}

// The model whose module tree groups both panes: the reference, unless it records no modules.
Side grouping_side(const Outline& outline) {
  const bool has_modules = std::ranges::any_of(
      outline.model(Reference).nodes,
      [](const NodeInfo& node) { return !node.module.empty() || !node.scope.empty(); });
  return has_modules || outline.is_alone() ? Reference : Candidate;
}

// Sets each block's module from its nodes in one model. A block with no operator in that model gets
// the innermost module that contains its neighbours.
void assign_modules(Outline& outline, Side side) {
  std::vector<std::size_t> unassigned;
  std::string_view previous;
  for (std::size_t at = 0; at < outline.blocks.size(); ++at) {
    Block& block = outline.blocks[at];
    std::optional<std::string_view> module;
    for (const std::size_t id : block.nodes[side]) {
      const NodeInfo& node = outline.model(side).nodes[id];
      if (node.kind == NodeKind::Quantizer ||
          (node.kind == NodeKind::Auxiliary && node.module.empty())) {
        continue;
      }
      const std::string_view path = node.scope.empty() ? node.module : node.scope;
      module = module ? common_module(*module, path) : path;
    }
    if (!module) {
      unassigned.push_back(at);
      continue;
    }
    for (const std::size_t waiting : unassigned) {
      outline.blocks[waiting].module = common_module(previous, *module);
    }
    unassigned.clear();
    previous = block.module = *module;
  }
}

class GroupBuilder {
 public:
  GroupBuilder(Outline& outline, const ModelInfo& model) : outline_(outline), model_(model) {}

  // Adds the group of the module at `path`, and all groups inside it. Returns the group's index.
  std::size_t add_module(std::string_view path, BlockRange range, std::size_t depth) {
    // Modules that merely wrap one other, such as a model in a model, get no frame of their own.
    std::string_view inner = range.begin < range.end ? outline_.blocks[range.begin].module : path;
    for (std::size_t at = range.begin; at < range.end; ++at) {
      inner = common_module(inner, outline_.blocks[at].module);
    }
    const bool is_wrapper = !path.empty() && type_of(path).empty() && !type_of(inner).empty();
    const std::string_view name = is_wrapper ? inner : path;
    const std::size_t index = add_group(
        {{std::string(name)}, std::string(path), type_of(name), depth, range.begin, range.end});

    const std::vector<BlockRange> children = children_of(inner, range, depth);
    for (auto child = children.begin(); child != children.end();) {
      const Fold fold = fold_of(*child);
      const auto end = std::find_if(child, children.end(),
                                    [&](BlockRange each) { return fold_of(each) != fold; });
      const bool is_all = index != 0 && end - child == std::ssize(children);
      if (fold != Fold::None && end - child >= fewest_to_fold && !is_all) {
        add_child(index,
                  {true, add_synthetic_group(fold, inner, {child, end}, outline_.groups[index])});
      } else {
        add_children(index, inner, {child, end});
      }
      child = end;
    }
    return index;
  }

 private:
  std::size_t add_group(Group group) {
    if (const int count = ++key_counts_[group.key]; count > 1) {
      group.key += '#' + std::to_string(count);
    }
    find_output(group);
    describe_changes(group);
    outline_.groups.push_back(std::move(group));
    return outline_.groups.size() - 1;
  }

  // Adds a synthetic group around `children`, and returns its index.
  std::size_t add_synthetic_group(Fold fold, std::string_view inner,
                                  std::span<const BlockRange> children, const Group& parent) {
    const char* title = fold == Fold::Unchanged ? "unchanged" : "masks and indices";
    const std::string name = parent.name.empty() ? title : parent.name + '/' + title;
    const std::size_t index = add_group({{name},
                                         name,
                                         "folded together",
                                         parent.depth + 1,
                                         children.front().begin,
                                         children.back().end});
    outline_.groups[index].is_synthetic = true;
    add_children(index, inner, children);
    return index;
  }

  // The path of the direct submodule of `inner` that contains the block.
  std::string_view child_path(std::string_view inner, std::size_t block) const {
    const std::string_view module = outline_.blocks[block].module;
    return module.substr(0, module.find('.', inner.size() + 1));
  }

  // Splits a module's blocks into one range for each submodule, and one for each of its own blocks.
  std::vector<BlockRange> children_of(std::string_view inner, BlockRange range,
                                      std::size_t depth) const {
    std::vector<BlockRange> children;
    for (std::size_t at = range.begin; at < range.end; at = children.back().end) {
      const std::string_view path = child_path(inner, at);
      std::size_t next = at + 1;
      while (path.size() > inner.size() && depth < deepest_group && next < range.end &&
             is_in_module(outline_.blocks[next].module, path)) {
        ++next;
      }
      children.push_back({at, next});
    }
    return children;
  }

  void add_children(std::size_t group, std::string_view inner,
                    std::span<const BlockRange> children) {
    const std::size_t depth = outline_.groups[group].depth + 1;
    for (const BlockRange child : children) {
      add_child(group, child.end - child.begin > 1
                           ? Item{true, add_module(child_path(inner, child.begin), child, depth)}
                           : Item{false, child.begin});
    }
  }

  // Whether the block is a pair, other than an input, whose results are all booleans or indices.
  bool computes_mask_or_index(const Block& block) const {
    const Side side = block.sides[Reference] ? Reference : Candidate;
    return block.kind == Block::Kind::Pair && block.metatype != Metatype::Input &&
           std::ranges::all_of(block.nodes[side], [&](std::size_t id) {
             return std::ranges::all_of(
                 outline_.model(side).nodes[id].results, [](const TensorInfo& result) {
                   return result.dtype() == DType::Bool || result.dtype() == DType::Int64 ||
                          result.dtype() == DType::Int32;
                 });
           });
  }

  Fold fold_of(BlockRange range) const {
    const auto blocks = std::span(outline_.blocks).subspan(range.begin, range.end - range.begin);
    const auto is_unchanged = [](const Block& block) {
      return block.status == DiffStatus::Same && block.kind != Block::Kind::Output;
    };
    if (outline_.presentation.fold_unchanged && std::ranges::all_of(blocks, is_unchanged)) {
      return Fold::Unchanged;
    }
    return blocks.size() == 1 && computes_mask_or_index(blocks[0]) ? Fold::MasksAndIndices
                                                                   : Fold::None;
  }

  std::string type_of(std::string_view path) const {
    const auto found = model_.module_classes.find(path);
    return found == model_.module_classes.end() ? "" : found->second;
  }

  // Appends the item to the parent's children, and updates the parent's status, sides and worst
  // block.
  void add_child(std::size_t parent, Item item) {
    Group& group = outline_.groups[parent];
    ItemInfo& child = item.is_group ? static_cast<ItemInfo&>(outline_.groups[item.index])
                                    : outline_.blocks[item.index];
    child.parent = parent;
    child.position = group.children.size();
    group.children.push_back(item);
    group.status = more_severe(group.status, child.status);
    for (const Side side : both_sides) group.sides[side] |= child.sides[side];

    const std::size_t worst = item.is_group ? outline_.groups[item.index].worst : item.index;
    const std::optional<double> db = outline_.ranking_sqnr(worst);
    const std::optional<double> lowest = outline_.ranking_sqnr(group.worst);
    if (!db || (lowest && *db >= *lowest)) return;
    if (outline_.pair(worst) == nullptr ||
        !repeats_its_input(outline_.comparison(), outline_.blocks[worst].index)) {
      group.worst = worst;
    }
  }

  // A closed group names its only change, or else counts the blocks that have one.
  void describe_changes(Group& group) const {
    const auto blocks = std::span(outline_.blocks).subspan(group.begin, group.end - group.begin);
    const auto count = static_cast<std::size_t>(std::ranges::count_if(blocks, &Block::is_edited));
    if (count == 0) return;
    const std::vector<std::string>& first =
        std::ranges::find_if(blocks, &Block::is_edited)->changes;
    group.changes = {count == 1 && first.size() == 1 ? first[0]
                                                     : counted(count, "node") + " changed inside"};
  }

  void find_output(Group& group) const {
    for (std::size_t at = group.end; at-- > group.begin && group.output == none;) {
      const auto outside = [&](std::size_t reader) { return reader >= group.end; };
      if (std::ranges::any_of(outline_.blocks[at].readers, outside)) group.output = at;
    }
  }

  Outline& outline_;
  const ModelInfo& model_;
  std::unordered_map<std::string, int> key_counts_;  // How many groups have used each key so far.
};

}  // namespace

void add_groups(Outline& outline) {
  const Side side = grouping_side(outline);
  assign_modules(outline, side);
  GroupBuilder(outline, outline.model(side)).add_module("", {0, outline.blocks.size()}, 0);
}

}  // namespace twinlens
