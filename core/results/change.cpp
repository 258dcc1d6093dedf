#include "core/results/change.h"

#include "core/base/overloaded.h"

namespace twinlens {

const std::string& target_of(const Change& change) {
  return std::visit(
      Overloaded{[](const KeepInFloat& kept) -> const std::string& { return kept.module; },
                 [](const auto& other) -> const std::string& { return other.quantizer; }},
      change);
}

Hash hash_of(std::span<const Change> changes) {
  Hash hash;
  for (const Change& change : changes) {
    hash = hash.with(change.index()).with(target_of(change));
    if (const auto* requantize = std::get_if<Requantize>(&change)) {
      const auto [low, high] = requantize->range.value_or(ValueRange());
      hash = hash.with(requantize->bits.value_or(0)).with(low).with(high);
      for (const auto& [channel, divisor] : requantize->smoothing) {
        hash = hash.with(channel).with(divisor);
      }
    }
  }
  return hash;
}

}  // namespace twinlens
