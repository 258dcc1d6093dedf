// Tells which parts of an outline a what-if changes. A what-if makes the candidate run differently
// from its file, for example with a quantizer bypassed.
#pragma once

#include "core/diagram/outline.h"

namespace twinlens {

// Whether the what-if changes the block, or any block of the group.
bool contains_what_if(const Outline& outline, Item item);
// Whether the item is a pair that the what-if runs with the reference's float operators.
bool is_kept_in_float(const Outline& outline, Item item);

// How the what-if changes the quantizer of this kind at a node of the candidate; null if the
// quantizer is unchanged. With no `kind`, it looks for a quantizer that has nodes of its own.
const ChangeSet::Rounding* what_if_rounding(const Outline& outline, std::size_t node,
                                            std::optional<QuantizerKind> kind);

// Whether the what-if bypasses one of the candidate's quantizers, or skips it by keeping its pair
// in float. `is_on_input` says that the quantizer rounds an input of that pair.
bool is_bypassed(const Outline& outline, std::size_t quantizer, bool is_on_input);

// Describes what the what-if does to one of the candidate's quantizers, including the effect of
// keeping its pair in float; empty if nothing. `is_on_input` says that the quantizer rounds an
// input of that pair.
std::string what_if_text(const Outline& outline, std::size_t quantizer, bool is_on_input);

}  // namespace twinlens
