#include "core/graph/operator_info.h"

#include <array>

namespace twinlens {

std::string_view metatype_name(Metatype metatype) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"unknown",   "input",         "convolution", "linear",        "matmul",
       "embedding", "recurrent",     "attention",   "normalisation", "activation",
       "pooling",   "resampling",    "arithmetic",  "reduction",     "comparison",
       "reshaping", "concatenation", "indexing",    "creation",      "cast",
       "identity",  "quantize",      "control",     "shape",         "assertion"});
  static_assert(names.size() == static_cast<std::size_t>(Metatype::Assertion) + 1);
  return names.at(static_cast<std::size_t>(metatype));
}

std::optional<Metatype> metatype_named(std::string_view name) {
  for (int at = 0; at <= static_cast<int>(Metatype::Assertion); ++at) {
    if (metatype_name(static_cast<Metatype>(at)) == name) return static_cast<Metatype>(at);
  }
  return std::nullopt;
}

}  // namespace twinlens
