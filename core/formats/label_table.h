// Reads labels from text, as spreadsheets, pandas and NumPy save them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/graph/stored_tensor.h"

namespace twinlens {

// The labels of a table, and its other columns, one of which may name each row's file.
struct LabelTable {
  StoredTensor labels;  // With a row for each of the table's.
  std::vector<std::vector<std::string>> other_columns;
};

// Takes the column with a title such as "label", or else the numbers that are no index. Throws
// Error, without the file's name.
LabelTable parse_label_table(std::string_view text);

}  // namespace twinlens
