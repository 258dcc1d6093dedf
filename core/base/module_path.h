// Module paths, as named_modules() spells them.
#pragma once

#include <string_view>

namespace twinlens {

// Every path lies in the root, whose own is empty.
inline bool lies_in(std::string_view path, std::string_view module) {
  return module.empty() ||
         (path.starts_with(module) && (path.size() == module.size() || path[module.size()] == '.'));
}

}  // namespace twinlens
