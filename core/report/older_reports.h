// Recovers values from reports that hold them only as display text, as the first release's do. This
// is the only place where such text is read.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/graph/setting.h"
#include "core/results/difference.h"

namespace twinlens {

// The shape that was shown as "8x(s0)x64" or "scalar".
Shape shape_from_text(std::string_view text);

// The setting that was shown as this text. Whole numbers and lists of them are recovered, and
// anything else is kept as a word that shows as it did.
SettingValue setting_from_text(std::string_view text);

// The difference that had this kind and was shown as this text.
Difference difference_from_text(DifferenceKind kind, std::string_view text);

// The count in "Gains and recipes rest on only 40 output values, ...".
std::optional<std::uint64_t> count_from_caution(std::string_view text);

}  // namespace twinlens
