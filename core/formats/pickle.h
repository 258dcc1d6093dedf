// Parses a Python pickle into plain data. A global is kept as its name and a call as a record of
// its arguments, so nothing in the file is ever executed.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/index.h"

namespace twinlens {

// The objects that a pickle describes, in one flat list.
struct Pickle {
  // The type of a pickled object.
  enum class Kind : std::uint8_t {
    None,
    Bool,
    Int,
    Float,
    Text,      // A str or bytes.
    Sequence,  // A tuple, list or set.
    Dict,
    Global,      // The name of a class or function.
    Call,        // The result of calling a class or function.
    Persistent,  // A reference to data outside the pickle, such as a tensor's storage.
  };

  // One pickled object. Objects refer to each other by index into `objects`, and may form cycles.
  struct Object {
    Kind kind = Kind::None;
    std::int64_t whole = 0;  // The value of an Int or a Bool.
    double real = 0;         // The value of a Float.
    // The value of a Text, or the name of a Global or Call, such as "collections.OrderedDict".
    std::string text;
    std::vector<std::size_t> items;    // A sequence's elements, or a call's arguments.
    std::vector<std::size_t> entries;  // A dict's keys and values, alternating.
    std::size_t state = none;          // The object that would be passed to __setstate__.
    bool is_tuple = false;             // For a Sequence.
  };

  std::vector<Object> objects;
  std::size_t root = none;  // The object that pickle.load would return.
};

// Parses a pickle of protocol 2 to 5. Throws Damaged if it is malformed, and Error if it is too
// large.
Pickle parse_pickle(std::string_view bytes);

}  // namespace twinlens
