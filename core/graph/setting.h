// An operator's arguments that are not tensors, as values that compare equal where they mean the
// same.
#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "core/graph/types.h"

namespace twinlens {

// A memory format, layout or device, as Python spells it: "channels_last", "strided", "cpu".
struct Option {
  std::string name;

  bool operator==(const Option&) const = default;
};

// Stands for an argument that is not written in the graph, and says where its value comes from.
enum class ValueSource : std::uint8_t {
  Stored,   // It is stored in the file, as a weight is.
  Dynamic,  // It is computed from the sample.
};

// The value of one setting. Monostate is Python's None.
struct SettingValue {
  using List = std::vector<SettingValue>;
  std::variant<std::monostate, ValueSource, bool, std::int64_t, double, std::complex<double>,
               std::string, DType, Option, List>
      content;

  // The content, if it has this type; otherwise null.
  template <typename T>
  const T* get() const {
    return std::get_if<T>(&content);
  }
  // 1 equals 1.0, and NaN equals NaN.
  bool operator==(const SettingValue& other) const;
};

// One named argument, such as `stride=2`.
struct Setting {
  std::string name;
  SettingValue value;

  bool operator==(const Setting&) const = default;
};

// Equal values have equal hashes.
std::size_t hash_of(const SettingValue& value);
// The value as Python would show it: "None", "2", "[1, 2]", "float32".
std::string setting_text(const SettingValue& value);

}  // namespace twinlens
