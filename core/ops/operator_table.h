// The tables behind the registry. To add an operator, add its name to a row.
#pragma once

#include <span>
#include <string_view>

#include "core/ops/registry.h"

namespace twinlens {

// Operators of one namespace that share a metatype and a trait.
struct OperatorRow {
  std::string_view space;  // The namespace, such as "aten".
  Metatype metatype;
  // Separated by spaces. "a=b=c" are spellings of one operator, whose canonical name is the first.
  std::string_view operators;
  Trait trait = Trait::Plain;
};

// Every operator that has a metatype of its own.
std::span<const OperatorRow> operator_table();

// Quantized kernels that do the work of the same ATen operators.
struct KernelRow {
  std::string_view space;      // The namespace, such as "quantized".
  std::string_view operators;  // The kernels, separated by spaces.
  std::string_view applies;    // The ATen operators that each kernel applies, in order.
};

// Every kernel that takes its canonical name and metatype from the first operator that it applies.
std::span<const KernelRow> kernel_table();

}  // namespace twinlens
