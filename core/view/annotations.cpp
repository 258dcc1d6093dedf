#include "core/view/annotations.h"

#include "core/base/enum_names.h"

namespace twinlens {

std::string colour_key(ColourBy colouring) { return hyphenated_name(colouring); }

std::optional<ColourBy> colouring_named(std::string_view key) { return enum_named<ColourBy>(key); }

}  // namespace twinlens
