#include "core/runtime/kernel.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include <algorithm>
#include <array>

namespace twinlens {
namespace {

// A model may compute, and do nothing else: other namespaces reach the network or the profiler,
// and these operators reach files or the terminal.
constexpr std::array<std::string_view, 2> allowed_namespaces{"aten::", "quantized::"};
constexpr std::array<std::string_view, 3> refused{"aten::from_file", "aten::save", "aten::_print"};

bool is_allowed(std::string_view op) {
  return std::ranges::count(refused, op) == 0 &&
         std::ranges::any_of(allowed_namespaces,
                             [&](std::string_view space) { return op.starts_with(space); });
}

}  // namespace

std::optional<Kernel> find_kernel(const Node& node) {
  if (auto kernel = find_quantized_kernel(node)) return kernel;
  if (auto kernel = find_scalar_kernel(node)) return kernel;
  if (!is_allowed(node.op)) return std::nullopt;
  const auto handle = c10::Dispatcher::singleton().findSchema({node.op, node.overload});
  if (!handle) return std::nullopt;
  return Kernel{&handle->schema(), [op = *handle](Stack& stack) { op.callBoxed(stack); }};
}

}  // namespace twinlens
