// Helpers for module paths as PyTorch's named_modules() spells them, such as "layer1.0.conv".
#pragma once

#include <algorithm>
#include <string_view>

namespace twinlens {

// Whether `path` is `module` itself or is nested in it. The root module has the empty path, and
// contains every path.
inline bool is_in_module(std::string_view path, std::string_view module) {
  return module.empty() ||
         (path.starts_with(module) && (path.size() == module.size() || path[module.size()] == '.'));
}

// The module around this one; empty at the top level.
inline std::string_view parent_module(std::string_view path) {
  const std::size_t dot = path.rfind('.');
  return path.substr(0, dot == std::string_view::npos ? 0 : dot);
}

// Shortens `name` by dropping the leading modules that it shares with `module`. For example, the
// name "a.bn.bias" relative to the module "a.conv" is "bn.bias".
inline std::string_view relative_name(std::string_view module, std::string_view name) {
  const auto shared =
      static_cast<std::size_t>(std::ranges::mismatch(module, name).in2 - name.begin());
  const bool is_inside = !module.empty() && is_in_module(name, module);
  return name.substr(name.substr(0, shared + (is_inside ? 1 : 0)).rfind('.') + 1);
}

}  // namespace twinlens
