// Translates in-place writes. The dialect's tensors are immutable, so an in-place operator becomes
// its out-of-place form. If it wrote through a view, its result is scattered back into the view's
// base, and other views of that base are recomputed when they are next read.
#include <algorithm>
#include "core/base/error.h"
#include "core/mlir/function_writer.h"
#include "core/ops/arguments.h"

namespace twinlens::mlir {
namespace {

// The operand that the node's results may share their memory with, or `none`.
ValueId base_of(const Graph& graph, const Node& node) {
  if (node.arguments.empty() || node.results.empty() || is_control_flow(node)) return none;
  const ValueId base = node.arguments[0].argument.value();

  if (base == none || node.info.canonical == "aten::clone" || node.op.ends_with("_copy") ||
      is_set(node, "copy")) {
    return none;
  }
  const bool passes_on =
      node.info.metatype == Metatype::Identity || node.info.metatype == Metatype::Cast;
  const bool keeps_type = dtype_of(graph.values[base]) == dtype_of(graph.values[node.results[0]]);
  const bool shares = passes_on ? keeps_type : node.arguments[0].is_aliased;
  return shares ? base : none;
}

// Whether the node's result is its whole operand with the same shape, and not a partial or reshaped
// view.
bool is_same_tensor(const Node& view) {
  const Metatype type = view.info.metatype;
  return view.arguments[0].is_written ? type != Metatype::Reshaping
                                      : type == Metatype::Identity || type == Metatype::Cast;
}

}  // namespace

void FunctionWriter::find_aliases(Nodes nodes, const Argument::List& results) {
  for (const NodeId id : nodes) {
    const Node& node = graph_.nodes[id];
    for (const ValueId operand : node.operands()) last_reads_[operand] = id;
    const ValueId base = base_of(graph_, node);
    if (base == none || !graph_.values[base].is_written) continue;
    for (const ValueId result : node.results) {
      bases_[result] = base;
      aliases_[root_of(base)].push_back(result);
    }
  }
  std::vector<ValueId> lasting;
  Argument{results}.collect_values(lasting);
  for (const auto& [id, parameter] : mutables_) lasting.push_back(id);
  for (const ValueId id : lasting) last_reads_[id] = none;
}

ValueId FunctionWriter::root_of(ValueId id) const {
  while (bases_.contains(id)) id = bases_.at(id);
  return id;
}

void FunctionWriter::require_definite_view(const Node& view) const {
  for (const char* op :
       {"aten::reshape", "aten::reshape_as", "aten::flatten", "aten::contiguous", "aten::ravel"}) {
    if (view.op == op) {
      fail("it depends on a write through \"{}\", which is a view or a copy depending on strides",
           graph_.values[view.results[0]].name);
    }
  }
}

// The MLIR value for a value of the graph. A stored tensor is written on first use, and a view is
// recomputed if its memory has been written since.
MlirValue FunctionWriter::value(ValueId id) {
  const auto found = bindings_.find(id);
  if (found == bindings_.end()) {
    if (!graph_.values[id].is_stored()) {
      fail("it reads \"{}\", which has no value here", graph_.values[id].name);
    }
    bind(id, literal(id));
  } else if (bases_.contains(id) && found->second.version != versions_[root_of(id)]) {
    const Node& view = graph_.nodes[graph_.values[id].producer];
    require_definite_view(view);
    bind_results(view,
                 is_same_tensor(view) ? MlirValues{value(bases_.at(id))} : call_operator(view));
  }
  return bindings_.at(id).mlir_value;
}

// A copy of the view's base in which the viewed elements are replaced by `part`.
MlirValue FunctionWriter::scattered(const Node& view, const MlirValue& part) {
  require_definite_view(view);
  if (is_same_tensor(view)) return part;
  const MlirValue base = value(view.arguments[0].argument.value());
  const std::string name = view.bare_op();
  MlirValues operands{base, part};
  if (name == "transpose" || name == "t") {
    operands = {part};
  } else if (view.info.canonical == "aten::reshape" || name == "squeeze" || name == "unsqueeze") {
    MlirValues sizes;
    for (std::int64_t axis = 0;
         const Dim& dim : shape_of(graph_.values[view.arguments[0].argument.value()])) {
      sizes.push_back(dim.is_fixed()
                          ? body_.integer(dim.size)
                          : body_.call_one("aten.size.int", {base, body_.integer(axis)}, int_type));
      ++axis;
    }
    return body_.call_one("aten.reshape", {part, body_.list(sizes, "int")}, base.type);
  } else if (name != "slice" && name != "select" && name != "diagonal") {
    fail("it writes through the view \"{}\", which cannot be undone", view.name);
  }
  for (const NamedArgument& named : std::span(view.arguments).subspan(1)) {
    operands.push_back(operand(named.argument, "int"));
  }
  const std::string undoing = name == "transpose" ? "transpose.int" : name;
  return body_.call_one("aten." + (name.starts_with('t') ? undoing : name + "_scatter"), operands,
                        base.type);
}

void FunctionWriter::overwrite(NodeId writer, ValueId target, const MlirValue& content) {
  const ValueId root = root_of(target);
  if (depth_ > 0 && bindings_.at(root).mlir_value.name.starts_with("%arg")) {
    fail("it changes a tensor from outside its branch or loop");
  }
  // Whether an existing alias of the target is read after this write.
  const auto is_read_later = [&](ValueId id) {
    return id != target && (id == root || graph_.values[id].producer < writer) &&
           last_reads_.contains(id) && last_reads_.at(id) > writer;
  };
  const bool reshapes = graph_.nodes[writer].info.metatype == Metatype::Reshaping;
  std::vector<std::pair<ValueId, MlirValue>> changed{{target, content}};
  if (is_read_later(root) || std::ranges::any_of(aliases_[root], is_read_later)) {
    if (reshapes) fail("it changes the shape of a tensor that is read again");
    for (ValueId id = target; id != root; id = bases_.at(id)) {
      changed.emplace_back(bases_.at(id), scattered(graph_.nodes[graph_.values[id].producer],
                                                    changed.back().second));
    }
  }
  if (changed.back().first == root) {
    ++versions_[root];
  } else {
    bases_.erase(target);  // No alias sees the write, so the target becomes its own root.
    aliases_[target] = aliases_[root];
  }
  for (const auto& [id, mlir_value] : changed) bindings_[id] = {mlir_value, versions_[root_of(id)]};
}

}  // namespace twinlens::mlir
