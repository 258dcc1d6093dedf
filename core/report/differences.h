// What differs between the two sides of a pair, as far as their graphs tell.
#pragma once

#include <string>
#include <vector>

#include "core/report/report.h"

namespace twinlens {

struct SettingRow {
  std::string name;
  Sides<std::string> values;  // Empty on a side that lacks it.
  bool differs = false;
};

// Two operators' normalised arguments, side by side. Either may be null.
std::vector<SettingRow> settings_side_by_side(const Sides<const NodeInfo*>& nodes);

// Same, Fused, Quantized or Changed.
Change structural_change(const Pair& pair, const Sides<const ModelInfo*>& models);

}  // namespace twinlens
