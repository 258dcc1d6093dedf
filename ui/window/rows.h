// What the window's tables hold. The functions refer to the outline that they were made from.
#pragma once

#include <QString>
#include "core/diagram/outline.h"

namespace twinlens {

struct Rows {
  struct Column {
    QString title;
    QString help;
    std::function<std::string(std::size_t row)> text;
    // For figures only: lower is worse.
    std::function<std::optional<double>(std::size_t row)> rank;
    // For an SQNR, which is shown as a chip.
    std::function<const Measurement*(std::size_t row)> measurement;
    bool is_hidden = false;
  };

  std::vector<Column> columns;
  std::vector<std::size_t> blocks;  // Where each row leads, or `none`.
  int sorted_by = 0;
  QString instead;  // Shown where there is no row.
};

Rows pair_rows(const Outline& outline);
Rows quantizer_rows(const Outline& outline);
Rows change_rows(const Outline& outline);

}  // namespace twinlens
