// Where the what-if on show makes the candidate run otherwise than its file says.
#pragma once

#include "core/diagram/outline.h"

namespace twinlens {

bool holds_what_if(const Outline& outline, Item item);
bool is_kept_in_float(const Outline& outline, Item item);

// As `rounding_text`, for the quantizer of this kind at a node of the candidate; empty if it is as
// in the file. With no kind, for one that has nodes of its own.
std::string supposed_rounding(const Outline& outline, std::size_t node, std::string_view kind);

// The same for one of the candidate's quantizers, also where its own pair is kept in float.
std::string supposed_change(const Outline& outline, std::size_t quantizer, bool is_on_input);

}  // namespace twinlens
