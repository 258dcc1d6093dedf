// Splits CSV and its kin into cells.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace twinlens {

// One line of a table that has any content.
struct TextRow {
  std::size_t line = 0;  // From 1.
  std::vector<std::string> cells;
};

// The rows of a table whose cells are parted by tabs, semicolons, commas or spaces, and quoted as
// in RFC 4180. Cells are trimmed. Empty rows, empty cells at a row's end, and comments that start a
// line with "# " are left out. Throws Error, without the file's name, for a quote that never ends.
std::vector<TextRow> split_table(std::string_view text);

}  // namespace twinlens
