// Finds blocks for the user: the worst, the changed, those that match a search, and those that are
// connected to an item.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/diagram/outline.h"

namespace twinlens {

// The blocks of the pairs that have an SQNR and are not exactly equal, from the lowest SQNR up.
std::vector<std::size_t> worst_blocks(const Outline& outline);
// The blocks whose structure or weights differ between the two models, in execution order.
std::vector<std::size_t> changed_blocks(const Outline& outline);

// The blocks for which `matches` accepts the block's name, or a node's name, operator, metatype,
// module or module class. They come in execution order. Throws Cancelled.
std::vector<std::size_t> search_blocks(const Outline& outline,
                                       const std::function<bool(const std::string&)>& matches,
                                       const Progress& progress = {});

// Where a block lies in the data flow, seen from a traced item: unconnected, inside the item,
// upstream of it or downstream of it.
enum class Relation : std::uint8_t { Unrelated, Itself, Upstream, Downstream };

// Follows the links from the item in both directions, and returns each block's relation to the
// item.
std::vector<Relation> trace(const Outline& outline, Item item);

}  // namespace twinlens
