// The orders in which a user steps through an outline, and what is connected to what.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/diagram/outline.h"

namespace twinlens {

// The pairs that differ at all, from the lowest SQNR up.
std::vector<std::size_t> worst_blocks(const Outline& outline);
std::vector<std::size_t> changed_blocks(const Outline& outline);

// The blocks whose own name, or a node's name, operator, metatype, module or module class, fits.
std::vector<std::size_t> search_blocks(const Outline& outline,
                                       const std::function<bool(const std::string&)>& fits,
                                       const Progress& progress = {});

enum class Relation : std::uint8_t { Unrelated, Itself, Feeds, IsFed };

// For each block, how it stands to the item.
std::vector<Relation> trace(const Outline& outline, Item item);

}  // namespace twinlens
