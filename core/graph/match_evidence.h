// Why two operators were paired. The matcher records it, and the results repeat it.
#pragma once

#include <cstdint>

namespace twinlens {

enum class MatchEvidence : std::uint8_t {
  Input,       // They are the same input of the two models.
  User,        // The user paired them.
  Weights,     // Their weights have the same content.
  Neighbours,  // The operators next to them are paired.
  Name,        // They have the same module path.
  Nearby,      // Their neighbours are paired, with unmatched operators in between.
  Order,       // Several operators fit equally well, and their order decided.
};

}  // namespace twinlens
