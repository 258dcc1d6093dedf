#include "core/graph/operator_info.h"

#include "core/base/enum_names.h"

namespace twinlens {

std::string_view metatype_name(Metatype metatype) { return enum_name(metatype); }

std::optional<Metatype> metatype_named(std::string_view name) { return enum_named<Metatype>(name); }

}  // namespace twinlens
