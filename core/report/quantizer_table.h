// The table of quantizers: its columns, as the window and the terminal show them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include "core/report/report.h"

namespace twinlens {

struct QuantizerColumn {
  std::string_view title;
  std::string_view help;
  std::string (*text)(const Comparison&, const QuantizerInfo&);
  // For figures only: lower is worse.
  std::optional<double> (*rank)(const Comparison&, const QuantizerInfo&) = nullptr;
};

std::span<const QuantizerColumn> quantizer_columns();
inline constexpr int gain_column = 2;

}  // namespace twinlens
