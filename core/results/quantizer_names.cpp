#include "core/results/quantizer_names.h"

#include <fmt/format.h>
#include <unordered_map>

namespace twinlens {
namespace {

const char* rounded_tensor(const QuantizerInfo& quantizer, const Pair* pair, Side side) {
  if (quantizer.is_weight()) return "weight";
  if (quantizer.is_bias()) return "bias";
  if (pair == nullptr) return quantizer.is_dynamic ? "input" : "output";
  return pair->metatype == Metatype::Input || precedes(quantizer, *pair, side) ? "input" : "output";
}

}  // namespace

std::vector<std::string> quantizer_names(const ModelInfo& model, const Structure& structure,
                                         Side side) {
  if (model.quantizers.empty()) return {};
  const std::vector<std::size_t> pair_of = pairs_by_node(model, structure, side);
  std::unordered_map<std::string, int> uses;
  std::vector<std::string> names;
  names.reserve(model.quantizers.size());
  for (const QuantizerInfo& quantizer : model.quantizers) {
    const std::size_t node = quantizer.nodes[0];
    const Pair* pair = pair_of[node] == none ? nullptr : &structure.pairs[pair_of[node]];
    std::string& name = names.emplace_back(
        fmt::format("{}:{}", pair != nullptr ? pair->name : qualified_name(model.nodes[node]),
                    rounded_tensor(quantizer, pair, side)));
    if (const int use = ++uses[name]; use > 1) name += std::to_string(use);
  }
  return names;
}

}  // namespace twinlens
