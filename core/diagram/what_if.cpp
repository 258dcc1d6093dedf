#include "core/diagram/what_if.h"

#include <algorithm>

#include "core/text/wording.h"

namespace twinlens {

bool contains_what_if(const Outline& outline, Item item) {
  const auto [begin, end] = outline.blocks_of(item);
  const auto first = outline.cache.what_if_blocks.lower_bound(begin);
  return first != outline.cache.what_if_blocks.end() && *first < end;
}

bool is_kept_in_float(const Outline& outline, Item item) {
  return !item.is_group && outline.pair(item.index) != nullptr &&
         outline.cache.what_if.float_pairs.contains(outline.blocks[item.index].index);
}

const ChangeSet::Rounding* what_if_rounding(const Outline& outline, std::size_t node,
                                            std::optional<QuantizerKind> kind) {
  for (const auto& [index, rounding] : outline.cache.what_if.quantizers) {
    const QuantizerInfo& info = outline.model(Candidate).quantizers[index];
    if ((kind ? info.kind == kind : info.has_own_nodes()) &&
        std::ranges::count(info.nodes, node) > 0) {
      return &rounding;
    }
  }
  return nullptr;
}

bool is_bypassed(const Outline& outline, std::size_t quantizer, bool is_on_input) {
  if ((is_on_input || is_stored(outline.model(Candidate).quantizers[quantizer].kind)) &&
      is_kept_in_float(outline, {false, outline.block_of_quantizer(Candidate, quantizer)})) {
    return true;
  }
  const auto found = outline.cache.what_if.quantizers.find(quantizer);
  return found != outline.cache.what_if.quantizers.end() && found->second.is_bypass();
}

std::string what_if_text(const Outline& outline, std::size_t quantizer, bool is_on_input) {
  if (is_bypassed(outline, quantizer, is_on_input)) return rounding_text({});
  const auto& roundings = outline.cache.what_if.quantizers;
  if (const auto found = roundings.find(quantizer); found != roundings.end()) {
    return rounding_text(found->second);
  }
  const bool is_float_kernel =
      outline.model(Candidate).quantizers[quantizer].kind == QuantizerKind::Kernel &&
      is_kept_in_float(outline, {false, outline.block_of_quantizer(Candidate, quantizer)});
  return is_float_kernel ? "it still rounds if an int8 kernel reads the result" : "";
}

}  // namespace twinlens
