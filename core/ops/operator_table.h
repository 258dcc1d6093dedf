// The registry's data. A new operator is a word in a row.
#pragma once

#include <span>
#include <string_view>

#include "core/ops/registry.h"

namespace twinlens {

struct OperatorRow {
  std::string_view space;
  Metatype metatype;
  // Separated by spaces. "a=b=c" are spellings of one operator, whose canonical name is the first.
  std::string_view operators;
  Trait trait = Trait::Plain;
};

std::span<const OperatorRow> operator_table();

// Kernels that do the work of ATen's operators, as those on quantized tensors do.
struct KernelRow {
  std::string_view space;
  std::string_view operators;
  std::string_view applies;  // ATen's operators, in order.
};

std::span<const KernelRow> kernel_table();

}  // namespace twinlens
