// Tells a JSON text that is damaged from one that is only too large.
#pragma once

#include <simdjson.h>

#include "core/base/error.h"

namespace twinlens {

// Throws Error if the parser met a limit or ran out of memory, and otherwise Damaged. `what` names
// the text, as in "its header".
[[noreturn]] inline void fail_to_parse(std::string_view what,
                                       const simdjson::simdjson_error& error) {
  switch (error.error()) {
    case simdjson::MEMALLOC:
      fail("{} cannot be read. {}", what, explain(std::bad_alloc()));
    case simdjson::CAPACITY:
      fail("{} is larger than 4 GB, which is the limit. Save a smaller part.", what);
    case simdjson::DEPTH_ERROR:
      fail("{} nests deeper than {} levels, which is the limit. Save it with less nesting.", what,
           simdjson::DEFAULT_MAX_DEPTH);
    case simdjson::BIGINT_ERROR:
      fail("{} holds an integer of more than 64 bits, which is the limit. Save it as a float.",
           what);
    default:
      fail<Damaged>("{} cannot be read ({})", what, error.what());
  }
}

}  // namespace twinlens
