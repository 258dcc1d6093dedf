// The table of quantizers: its columns, as the window and the terminal show them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/results/report.h"
#include "core/text/figure_names.h"

namespace twinlens {

// One row of the table: a quantizer, and what was measured there.
struct QuantizerRow {
  const ModelInfo& model;  // The comparison's candidate, or the reference if that is alone.
  const Comparison& comparison;
  std::size_t index;
  std::string_view name;  // From `quantizer_names`.

  const QuantizerInfo& info() const { return model.quantizers[index]; }
  const QuantizerFigures& figures() const { return comparison.measurements.of_quantizer(index); }
  const QuantizerEffect& effect() const {
    return comparison.diagnosis.sensitivity.of_quantizer(index);
  }
};

// One column of the table of quantizers.
struct QuantizerColumn {
  FigureName name;
  std::string (*text)(QuantizerRow);
  // The number to sort by, where lower is worse. Null for a column that holds no figure.
  std::optional<double> (*rank)(QuantizerRow) = nullptr;
};

// All columns, from left to right.
std::span<const QuantizerColumn> quantizer_columns();

// Where the gain stands among `quantizer_columns`.
inline constexpr int gain_column = 2;

}  // namespace twinlens
