#include "core/results/model_info.h"

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>

namespace twinlens {
namespace {

// These say where or how to compute, or restate the result's shape, which is compared itself.
constexpr auto incidental_settings = std::to_array<std::string_view>(
    {"device", "layout", "pin_memory", "non_blocking", "cudnn_enabled", "cudnn_enable", "momentum",
     "size", "shape", "benchmark", "deterministic", "allow_tf32"});

bool counts_from_the_end(const SettingValue& axes) {
  if (const auto* list = axes.get<SettingValue::List>()) {
    return std::ranges::any_of(*list, counts_from_the_end);
  }
  const auto* axis = axes.get<std::int64_t>();
  return axis != nullptr && *axis < 0;
}

bool differ(const std::string& name, const SettingValue& a, const SettingValue& b) {
  // Where a file gives no shapes, an axis from the end cannot be compared with one from the start.
  const bool may_be_one_axis =
      name.find("dim") != std::string::npos && counts_from_the_end(a) != counts_from_the_end(b);
  return a != b && !may_be_one_axis && std::ranges::count(incidental_settings, name) == 0;
}

}  // namespace

std::uint64_t TensorInfo::bytes() const {
  if (!type || !type->has_shape) return 0;
  std::uint64_t total = element_size(type->dtype);
  for (const Dim& dim : type->shape) {
    total *= dim.is_fixed() ? static_cast<std::uint64_t>(dim.size) : 0;
  }
  return total;
}

std::optional<int> QuantizerInfo::bits() const {
  if (levels && *levels > 1) return std::bit_width(*levels - 1);
  return is_floating(dtype) ? std::optional(static_cast<int>(8 * element_size(dtype)))
                            : std::nullopt;
}

bool round_alike(const QuantizerInfo& a, const QuantizerInfo& b) {
  if (a.dtype != b.dtype || a.is_weight() != b.is_weight() || a.is_bias() != b.is_bias() ||
      a.bits() != b.bits() || a.mismatch != b.mismatch) {
    return false;
  }
  if (!a.grid || !b.grid) {
    return !a.grid && !b.grid && a.granularity == b.granularity && a.is_dynamic == b.is_dynamic;
  }
  // Kernels take a scale in single precision, whichever precision the file keeps it in.
  const auto as_used = [](Grid grid) {
    grid.scale = static_cast<float>(grid.scale);
    return grid;
  };
  return as_used(*a.grid) == as_used(*b.grid);
}

std::string qualified_name(const NodeInfo& node) {
  if (node.module.empty()) return node.name;
  if (!node.name.starts_with('/')) return node.module + '/' + node.name;
  // An ONNX name repeats the module's path. One that ends with a slash has a fusion's name added.
  std::size_t start = node.name.rfind('/');
  for (int steps = node.name.ends_with('/') ? 2 : 0; steps > 0 && start > 0; --steps) {
    start = node.name.rfind('/', start - 1);
  }
  return node.module + node.name.substr(start);
}

void add_types(ModelInfo& model, const TypesByName& types) {
  if (types.empty()) return;
  for (NodeInfo& node : model.nodes) {
    for (TensorInfo& result : node.results) {
      if (const auto seen = types.find(result.name); seen != types.end()) {
        result.type = seen->second;
      }
    }
  }
}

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
    row.differs = ours && theirs && differ(row.name, *ours, *theirs);
  }
  return rows;
}

}  // namespace twinlens
