// Reads a pickle into inert data. A global is only a name, and a call only a record of its
// arguments, so nothing in a file is ever executed.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/index.h"

namespace twinlens {

struct Pickle {
  enum class Kind : std::uint8_t {
    None,
    Bool,
    Int,
    Float,
    Text,
    Sequence,
    Dict,
    Global,
    Call,
    Persistent,
  };

  // Objects refer to each other by index, and may form cycles.
  struct Object {
    Kind kind = Kind::None;
    std::int64_t whole = 0;
    double real = 0;
    std::string text;                  // For Global and Call, the name: "collections.OrderedDict".
    std::vector<std::size_t> items;    // Elements, or a call's arguments.
    std::vector<std::size_t> entries;  // Keys and values in turn.
    std::size_t state = none;          // What would be passed to __setstate__.
  };

  std::vector<Object> objects;
  std::size_t root = none;
};

// Protocols 2 to 5. Throws Damaged.
Pickle parse_pickle(std::string_view bytes);

}  // namespace twinlens
