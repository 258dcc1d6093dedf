#include "core/diagram/what_if.h"

#include <algorithm>

namespace twinlens {

bool contains_what_if(const Outline& outline, Item item) {
  const auto [begin, end] = outline.blocks_of(item);
  const auto first = outline.digest.what_if_blocks.lower_bound(begin);
  return first != outline.digest.what_if_blocks.end() && *first < end;
}

bool is_kept_in_float(const Outline& outline, Item item) {
  return !item.is_group && outline.pair(item.index) != nullptr &&
         outline.digest.what_if.float_pairs.contains(outline.blocks[item.index].index);
}

const Intervention::Rounding* what_if_rounding(const Outline& outline, std::size_t node,
                                               std::string_view kind) {
  for (const auto& [index, rounding] : outline.digest.what_if.quantizers) {
    const QuantizerInfo& info = outline.model(Candidate).quantizers[index];
    if ((kind.empty() ? info.has_own_nodes() : info.kind == kind) &&
        std::ranges::count(info.nodes, node) > 0) {
      return &rounding;
    }
  }
  return nullptr;
}

std::string supposed_change(const Outline& outline, std::size_t quantizer, bool is_on_input) {
  const std::string& kind = outline.model(Candidate).quantizers[quantizer].kind;
  const bool in_float =
      is_kept_in_float(outline, {false, outline.block_of_quantizer(Candidate, quantizer)});
  if (in_float && (is_on_input || kind == "weight")) return "bypassed";
  const auto& roundings = outline.digest.what_if.quantizers;
  if (const auto found = roundings.find(quantizer); found != roundings.end()) {
    return rounding_text(found->second);
  }
  return in_float && kind == "kernel" ? "it still rounds if an int8 kernel reads the result" : "";
}

}  // namespace twinlens
