// Things refer to each other by their position in a vector.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace twinlens {

inline constexpr std::size_t none = std::numeric_limits<std::size_t>::max();

// A plain enum, since it indexes `Sides`.
enum Side : std::uint8_t { Reference, Candidate };

inline constexpr std::array both_sides{Reference, Candidate};

constexpr Side opposite(Side side) { return side == Reference ? Candidate : Reference; }

constexpr const char* side_name(Side side) { return side == Reference ? "reference" : "candidate"; }

template <typename T>
using Sides = std::array<T, 2>;

}  // namespace twinlens
