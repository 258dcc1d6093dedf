#include "core/report/differences.h"

#include <algorithm>
#include <array>

namespace twinlens {
namespace {

// These say where or how to compute, or restate the result's shape, which is compared itself.
constexpr auto incidental =
    std::to_array<std::string_view>({"device", "layout", "pin_memory", "non_blocking",
                                     "cudnn_enabled", "cudnn_enable", "momentum", "size", "shape"});

bool is_low_precision(const std::string& dtype) {
  return dtype.find("int") != std::string::npos || dtype.starts_with("float8");
}

Change operator_change(const NodeInfo& a, const NodeInfo& b, bool folded) {
  const auto same_type = [](const TensorInfo& x, const TensorInfo& y) {
    const bool symbolic = (x.shape + y.shape).find('(') != std::string::npos;
    return x.dtype == y.dtype && (symbolic || x.shape == y.shape);
  };
  if (std::ranges::any_of(settings_side_by_side({&a, &b}), &SettingRow::differs) ||
      (!a.results.empty() && !b.results.empty() && !same_type(a.results[0], b.results[0])) ||
      (a.weights.size() != b.weights.size() && !folded)) {
    return Change::Changed;
  }
  if (a.weights.empty() || b.weights.empty() || same_type(a.weights[0], b.weights[0])) {
    return Change::Same;
  }
  const bool requantized =
      a.weights[0].dtype != b.weights[0].dtype &&
      (is_low_precision(a.weights[0].dtype) || is_low_precision(b.weights[0].dtype));
  return requantized ? Change::Quantized : Change::Changed;
}

std::vector<const NodeInfo*> quantizer_nodes(const ModelInfo& model,
                                             const std::vector<std::size_t>& nodes) {
  std::vector<const NodeInfo*> result;
  for (const std::size_t node : nodes) {
    if (model.nodes[node].kind == NodeKind::Quantizer) result.push_back(&model.nodes[node]);
  }
  return result;
}

}  // namespace

std::vector<SettingRow> settings_side_by_side(const Sides<const NodeInfo*>& nodes) {
  std::vector<SettingRow> rows;
  for (const Side side : both_sides) {
    if (nodes[side] == nullptr) continue;
    for (const auto& [name, value] : nodes[side]->settings) {
      const auto row = std::ranges::find(rows, name, &SettingRow::name);
      (row == rows.end() ? rows.emplace_back(name) : *row).values[side] = value;
    }
  }
  for (SettingRow& row : rows) {
    const auto& [ours, theirs] = row.values;
    row.differs = !ours.empty() && !theirs.empty() && ours != theirs &&
                  std::ranges::count(incidental, row.name) == 0;
  }
  return rows;
}

Change structural_change(const Pair& pair, const Sides<const ModelInfo*>& models) {
  const bool folded = std::ranges::any_of(pair.operators, [](const Sides<std::size_t>& row) {
    return row[Reference] == none || row[Candidate] == none;
  });
  Change change = folded ? Change::Fused : Change::Same;
  for (const auto& [a, b] : pair.operators) {
    if (a == none || b == none) continue;
    change = std::max(
        change, operator_change(models[Reference]->nodes[a], models[Candidate]->nodes[b], folded));
  }
  const bool same_quantizers =
      std::ranges::equal(quantizer_nodes(*models[Reference], pair.nodes[Reference]),
                         quantizer_nodes(*models[Candidate], pair.nodes[Candidate]),
                         [](const NodeInfo* a, const NodeInfo* b) {
                           return a->op == b->op && a->settings == b->settings;
                         });
  return same_quantizers ? change : std::max(change, Change::Quantized);
}

}  // namespace twinlens
