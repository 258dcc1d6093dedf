// Indices into vectors, and the two sides of a comparison.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace twinlens {

// The index that refers to nothing. Nodes, values and pairs refer to each other by vector index.
inline constexpr std::size_t none = std::numeric_limits<std::size_t>::max();

// One of the two models: the reference is the original, and the candidate is the changed copy. The
// enum is unscoped and has fixed values because it indexes `Sides`.
enum Side : std::uint8_t { Reference = 0, Candidate = 1 };

// Both sides, for use in a range-based for loop.
inline constexpr std::array both_sides{Reference, Candidate};

// The candidate for the reference, and the reference for the candidate.
constexpr Side opposite(Side side) { return side == Reference ? Candidate : Reference; }

// The side's name in lower case, as messages and reports spell it.
constexpr const char* side_name(Side side) { return side == Reference ? "reference" : "candidate"; }

// One `T` for the reference and one for the candidate, indexed by `Side`.
template <typename T>
using Sides = std::array<T, 2>;

}  // namespace twinlens
