#include "core/formats/delimited_text.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"

namespace twinlens {
namespace {

void end_cell(TextRow& row, std::string cell, char delimiter) {
  cell.erase(cell.find_last_not_of(" \t") + 1);
  cell.erase(0, cell.find_first_not_of(" \t"));
  if (delimiter != ' ' || !cell.empty()) row.cells.push_back(std::move(cell));
}

// Removes the first row from the text, and returns its cells.
TextRow take_row(std::string_view& text, std::size_t line, char delimiter) {
  TextRow row{line};
  std::string cell;
  bool is_quoted = false;
  std::size_t at = 0;
  for (; at < text.size() && (is_quoted || (text[at] != '\n' && text[at] != '\r')); ++at) {
    if (is_quoted && text.substr(at, 2) == "\"\"") {
      cell += text[++at];
    } else if (text[at] == '"' && (is_quoted || cell.empty() || cell == " ")) {
      is_quoted = !is_quoted;
    } else if (text[at] == delimiter && !is_quoted) {
      end_cell(row, std::exchange(cell, {}), delimiter);
    } else {
      cell += text[at];
    }
  }
  if (is_quoted) fail("the quote that opens on line {} never closes. Add the closing quote.", line);
  end_cell(row, std::move(cell), delimiter);
  while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
  text.remove_prefix(std::min(at + (text.substr(at, 2) == "\r\n" ? 2 : 1), text.size()));
  return row;
}

std::vector<TextRow> split_at(std::string_view text, std::size_t line, char delimiter) {
  std::vector<TextRow> rows;
  while (!text.empty()) {
    const std::string_view before = text;
    TextRow row = take_row(text, line, delimiter);
    const std::string_view taken = before.substr(0, before.size() - text.size());
    line += std::max<std::size_t>(static_cast<std::size_t>(std::ranges::count(taken, '\n')), 1);
    if (!row.cells.empty() && !taken.starts_with("# ")) rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace

std::vector<TextRow> split_table(std::string_view text) {
  // Excel's way to name the delimiter.
  if (text.starts_with("sep=") && text.size() > 4) return split_at(text.substr(5), 1, text[4]);
  // Takes the first delimiter that both the first and the last line hold. Commas and spaces are
  // tried last, since numbers and titles may hold them.
  std::string_view body = text.substr(0, text.find_last_not_of(" \r\n") + 1);
  while (body.starts_with("# ") || body.find_first_of("\r\n") == 0) {
    body.remove_prefix(std::min(body.find_first_of("\r\n"), body.size() - 1) + 1);
  }
  const std::string_view first = body.substr(0, body.find_first_of("\r\n"));
  const std::string_view last = body.substr(body.find_last_of("\r\n") + 1);
  for (const char delimiter : {'\t', ';', ',', ' '}) {
    if (std::ranges::count(first, delimiter) > 0 && std::ranges::count(last, delimiter) > 0) {
      return split_at(text, 1, delimiter);
    }
  }
  return split_at(text, 1, '\t');
}

}  // namespace twinlens
