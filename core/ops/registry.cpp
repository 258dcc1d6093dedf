#include "core/ops/registry.h"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "core/base/split.h"
#include "core/ops/operator_table.h"

namespace twinlens {
namespace {

std::unordered_map<std::string, OperatorInfo> index_table() {
  std::unordered_map<std::string, OperatorInfo> index;
  for (const OperatorRow& row : operator_table()) {
    const std::string prefix = std::string(row.space) + "::";
    for (const std::string& entry : split(row.operators, ' ')) {
      const std::vector<std::string> spellings = split(entry, '=');
      const OperatorInfo info{prefix + spellings.front(), row.metatype, row.trait};
      for (const std::string& spelling : spellings) {
        index.emplace(prefix + spelling, info);
        // ATen names an operator's in-place form with a trailing underscore.
        if (row.space == "aten") index.emplace(prefix + spelling + '_', info);
      }
    }
  }
  for (const KernelRow& row : kernel_table()) {
    const std::vector<std::string> steps = split(row.applies, ' ');
    OperatorInfo info = index.at("aten::" + steps.front());
    for (std::size_t at = 1; at < steps.size(); ++at) info.fused.push_back("aten::" + steps[at]);
    for (const std::string& name : split(row.operators, ' ')) {
      index.emplace(std::string(row.space) + "::" + name, info);
    }
  }
  return index;
}

}  // namespace

const std::vector<Fusion>& built_in_fusions() {
  static const std::vector<Fusion> fusions = [] {
    const auto layer = split("aten::convolution aten::linear", ' ');
    const auto activation = split(
        "aten::relu aten::relu6 aten::hardtanh aten::leaky_relu aten::gelu aten::silu "
        "aten::hardswish",
        ' ');
    const std::vector<std::string> norm{"aten::batch_norm"};
    return std::vector<Fusion>{{layer, norm, activation},
                               {layer, norm},
                               {layer, activation},
                               {norm, activation},
                               {{"aten::add"}, activation}};
  }();
  return fusions;
}

OperatorInfo describe_operator(std::string_view op) {
  static const auto index = index_table();
  std::string name(op);
  const auto found = index.find(name);
  return found == index.end() ? OperatorInfo{std::move(name)} : found->second;
}

}  // namespace twinlens
