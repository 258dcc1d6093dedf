// A change to how a candidate runs. The model itself stays as it is.
#pragma once

#include <map>
#include <optional>
#include <set>
#include "core/base/index.h"

namespace twinlens {

struct Intervention {
  // With neither, the quantizer is bypassed.
  struct Rounding {
    std::optional<int> bits;
    std::optional<std::pair<double, double>> range;
  };

  std::map<std::size_t, Rounding> quantizers;
  // Pairs that run as the reference's do, on inputs that no quantizer has rounded for them.
  std::set<std::size_t> float_pairs;

  bool empty() const { return quantizers.empty() && float_pairs.empty(); }
};

}  // namespace twinlens
