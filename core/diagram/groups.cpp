// Nests the blocks in their modules.

#include <algorithm>
#include <unordered_map>

#include "core/diagram/outline.h"

namespace twinlens {
namespace {

constexpr std::size_t deepest_group = 32;

bool lies_in(std::string_view path, std::string_view module) {
  return module.empty() ||
         (path.starts_with(module) && (path.size() == module.size() || path[module.size()] == '.'));
}

std::string_view common_module(std::string_view a, std::string_view b) {
  while (!lies_in(b, a)) a = a.substr(0, a.rfind('.') == std::string_view::npos ? 0 : a.rfind('.'));
  return a;
}

// The reference's module tree groups both panes; the candidate's, if the reference has none.
Side grouping_side(const Outline& outline) {
  const bool has_modules = std::ranges::any_of(
      outline.model(Reference).nodes, [](const NodeInfo& node) { return !node.module.empty(); });
  return has_modules || outline.is_alone() ? Reference : Candidate;
}

// A block with no operator on that side joins its neighbours.
void assign_modules(Outline& outline, Side side) {
  std::vector<std::size_t> homeless;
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
      module = module ? common_module(*module, node.module) : node.module;
    }
    if (!module) {
      homeless.push_back(at);
      continue;
    }
    for (const std::size_t guest : homeless)
      outline.blocks[guest].module = common_module(previous, *module);
    homeless.clear();
    previous = block.module = *module;
  }
}

class Nester {
 public:
  Nester(Outline& outline, const ModelInfo& model) : outline_(outline), model_(model) {}

  std::size_t add_group(std::string_view path, std::size_t begin, std::size_t end,
                        std::size_t depth) {
    const std::size_t index = outline_.groups.size();
    Group group{{std::string(path)}, std::string(path), type_of(path), depth, begin, end};
    if (const int run = ++runs_[path]; run > 1) group.key += '#' + std::to_string(run);
    outline_.groups.push_back(std::move(group));

    // Modules that merely wrap one other, such as a model in a model, get no frame of their own.
    std::string_view inner = begin < end ? outline_.blocks[begin].module : path;
    for (std::size_t at = begin; at < end; ++at)
      inner = common_module(inner, outline_.blocks[at].module);
    if (!path.empty() && outline_.groups[index].type.empty() && !type_of(inner).empty()) {
      outline_.groups[index].name = inner;
      outline_.groups[index].type = type_of(inner);
    }
    for (std::size_t at = begin, next = 0; at < end; at = next) {
      const std::string_view module = outline_.blocks[at].module;
      const std::string_view child = module.substr(0, module.find('.', inner.size() + 1));
      next = at + 1;
      while (child.size() > inner.size() && depth < deepest_group && next < end &&
             lies_in(outline_.blocks[next].module, child)) {
        ++next;
      }
      adopt(index,
            next - at > 1 ? Item{true, add_group(child, at, next, depth + 1)} : Item{false, at});
    }
    find_output(outline_.groups[index]);
    return index;
  }

 private:
  std::string type_of(std::string_view path) const {
    const auto found = model_.module_classes.find(path);
    return found == model_.module_classes.end() ? "" : found->second;
  }

  void adopt(std::size_t parent, Item item) {
    Group& group = outline_.groups[parent];
    Member& child = item.is_group ? static_cast<Member&>(outline_.groups[item.index])
                                  : outline_.blocks[item.index];
    child.parent = parent;
    child.position = group.children.size();
    group.children.push_back(item);
    group.change = std::max(group.change, child.change);
    for (const Side side : both_sides) group.sides[side] |= child.sides[side];

    const std::size_t worst = item.is_group ? outline_.groups[item.index].worst : item.index;
    const std::optional<double> db = standing(outline_.measurement(worst));
    const std::optional<double> lowest = standing(outline_.measurement(group.worst));
    if (db && (!lowest || *db < *lowest)) group.worst = worst;
  }

  void find_output(Group& group) const {
    for (std::size_t at = group.end; at-- > group.begin && group.output == none;) {
      const auto outside = [&](std::size_t reader) { return reader >= group.end; };
      if (std::ranges::any_of(outline_.blocks[at].readers, outside)) group.output = at;
    }
  }

  Outline& outline_;
  const ModelInfo& model_;
  std::unordered_map<std::string_view, int> runs_;
};

}  // namespace

void add_groups(Outline& outline) {
  const Side side = grouping_side(outline);
  assign_modules(outline, side);
  Nester(outline, outline.model(side)).add_group("", 0, outline.blocks.size(), 0);
}

}  // namespace twinlens
