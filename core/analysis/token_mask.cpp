#include "core/analysis/token_mask.h"

#include <algorithm>

#include "core/runtime/tensors.h"

namespace twinlens {

std::string_view key_of(const InputSlot& slot) {
  return slot.path.empty() ? std::string_view() : slot.path.back();
}

at::Tensor input_named(const Model& model, const Sample& sample, std::string_view name) {
  std::size_t at = 0;
  for (const InputSlot& slot : model.input_slots) {
    if (slot.value == none) continue;
    const auto* tensor = std::get_if<StoredTensor>(&sample.at(at++));
    if (tensor != nullptr && tensor->sparse_parts.empty() && key_of(slot) == name) {
      return view_of(*tensor);
    }
  }
  return {};
}

at::Tensor padded_tokens(const Model& model, const Sample& sample, std::string_view prefix) {
  const at::Tensor given = input_named(model, sample, std::string(prefix) + "attention_mask");
  if (!given.defined() || given.dim() != 2 || given.is_complex()) return {};
  const at::Tensor mask = given.to(at::kDouble);
  // An additive mask holds zero for a token, and a very low number for padding.
  return mask.gt(0).any().item().toBool() ? mask.le(0) : mask.lt(0);
}

std::string_view output_prefix(const Model& model) {
  constexpr std::string_view decoder = "decoder_";
  const auto is_decoders = [&](const InputSlot& slot) {
    return slot.value != none && key_of(slot).starts_with(decoder);
  };
  return std::ranges::any_of(model.input_slots, is_decoders) ? decoder : std::string_view();
}

}  // namespace twinlens
