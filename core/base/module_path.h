// Module paths, as named_modules() spells them.
#pragma once

#include <algorithm>
#include <string_view>

namespace twinlens {

// Every path lies in the root, whose own is empty.
inline bool lies_in(std::string_view path, std::string_view module) {
  return module.empty() ||
         (path.starts_with(module) && (path.size() == module.size() || path[module.size()] == '.'));
}

// Without the outer modules that it shares with `module`: "bn.bias", for "a.bn.bias" from "a.conv".
inline std::string_view seen_from(std::string_view module, std::string_view name) {
  const auto shared =
      static_cast<std::size_t>(std::ranges::mismatch(module, name).in2 - name.begin());
  const bool is_inside = !module.empty() && lies_in(name, module);
  return name.substr(name.substr(0, shared + (is_inside ? 1 : 0)).rfind('.') + 1);
}

}  // namespace twinlens
