// Changes to how a candidate runs. A what-if and a recipe are both lists of changes. The model's
// file stays as it is.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/base/hash.h"

namespace twinlens {

// An interval of real values.
struct ValueRange {
  double low = 0;
  double high = 0;

  bool operator==(const ValueRange&) const = default;
};

// Skips a quantizer, and the others in its group.
struct BypassQuantizer {
  std::string quantizer;

  bool operator==(const BypassQuantizer&) const = default;
};

// A channel that is divided before its quantizer. The weights that read it are multiplied.
struct SmoothedChannel {
  std::size_t channel = 0;
  double divisor = 1;

  bool operator==(const SmoothedChannel&) const = default;
};

using SmoothedChannels = std::vector<SmoothedChannel>;

// Gives a quantizer, and the others in its group, another bit width, another range, or smoothing.
struct Requantize {
  std::string quantizer;
  std::optional<int> bits;
  std::optional<ValueRange> range;  // Of the values after any smoothing.
  SmoothedChannels smoothing;

  bool operator==(const Requantize&) const = default;
};

// Runs a module or a pair as the reference does, with the reference's weights.
struct KeepInFloat {
  std::string module;

  bool operator==(const KeepInFloat&) const = default;
};

// One change, which names its target as the user does.
using Change = std::variant<BypassQuantizer, Requantize, KeepInFloat>;

// The name of the quantizer, module or pair that the change is made to.
const std::string& target_of(const Change& change);

// A hash of the changes, in order. It is the default hash if there are none.
Hash hash_of(std::span<const Change> changes);

// A list of changes whose names have been looked up, in the form that a run takes.
struct ChangeSet {
  // How a quantizer rounds after the change. With no field set, it does not round at all.
  struct Rounding {
    std::optional<int> bits;
    std::optional<ValueRange> range;
    SmoothedChannels smoothing;

    bool is_bypass() const { return !bits && !range && smoothing.empty(); }
  };

  std::map<std::size_t, Rounding> quantizers;  // By index into the candidate's quantizers.
  // Pairs that run as the reference's do, on inputs that no quantizer has rounded for them.
  std::set<std::size_t> float_pairs;

  bool empty() const { return quantizers.empty() && float_pairs.empty(); }
};

}  // namespace twinlens
