// The contents of the window's tables.
#pragma once

#include <QImage>
#include <QString>
#include "core/diagram/outline.h"

namespace twinlens {

// A table whose cells are computed when they are shown. Its functions refer to the outline that it
// was made from, so that outline must outlive it.
struct Rows {
  // One column, as functions of the row number.
  struct Column {
    QString title;
    QString help;
    std::function<std::string(std::size_t row)> text;
    // Set only for a column of figures: the value to sort by, where lower is worse.
    std::function<std::optional<double>(std::size_t row)> rank;
    // Set only for a column of SQNRs: the measurement that colours the cell's chip.
    std::function<const Measurement*(std::size_t row)> measurement;
    bool is_hidden = false;
  };

  std::vector<Column> columns;
  std::vector<std::size_t> blocks;  // The block that a click on each row selects, or `none`.
  int sorted_by = 0;                // The column to sort by until the user chooses another.
  QString placeholder;              // Shown if there are no rows.
  // Set where the rows are the figures, and not the columns: what each row means.
  std::function<std::string_view(std::size_t row)> row_help;
  // Set where the first column has pictures. A picture may be null.
  std::function<QImage(std::size_t row)> picture;
  int picture_side = 0;
  // Set where a row stands for no block: what a click on it, or Enter, does.
  std::function<void(std::size_t row)> choose;
  std::optional<std::size_t> chosen;  // The row that is selected then.
};

// One row for each pair that does not just repeat its input, with its figures, and a column for
// each other candidate's SQNR.
Rows pair_rows(const Outline& outline);
// One row for each quantizer of the candidate, or of the only model.
Rows quantizer_rows(const Outline& outline);
// One row for each place where the candidate differs from the reference.
Rows change_rows(const Outline& outline);

// One row for each figure of the outputs and for the size, and a column for each candidate.
Rows candidate_table(const Outline& outline);

}  // namespace twinlens
