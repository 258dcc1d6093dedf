// What Twinlens knows about each operator, by its full name with namespace.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/ops/metatype.h"

namespace twinlens {

enum class Trait : std::uint8_t {
  Plain,
  Commutative,    // Its two operands may swap.
  Random,         // Differs from run to run.
  Quantizes,      // Real values in, levels out.
  Dequantizes,    // Levels in, real values out.
  FakeQuantizes,  // Both at once.
  ChoosesScale,   // Computes a dynamic quantizer's parameters.
};

struct OperatorInfo {
  std::string canonical;  // One name for every spelling: "aten::add" for add, add_ and __iadd__.
  Metatype metatype = Metatype::Unknown;
  Trait trait = Trait::Plain;
};

// An operator that the registry lacks is its own canonical form, of metatype Unknown.
OperatorInfo describe_operator(std::string_view op);

}  // namespace twinlens
