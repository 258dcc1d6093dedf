#include "core/formats/label_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/error.h"
#include "core/base/number_text.h"
#include "core/base/printable.h"
#include "core/formats/delimited_text.h"
#include "core/formats/number_lists.h"

namespace twinlens {
namespace {

using Rows = std::span<const TextRow>;

// The likeliest first.
constexpr auto label_titles = std::to_array<std::string_view>(
    {"label", "labels", "target", "targets", "class_id", "class", "y", "y_true"});

const std::string& cell_at(const TextRow& row, std::size_t column) {
  static const std::string empty;
  return column < row.cells.size() ? row.cells[column] : empty;
}

std::optional<double> number_in(const std::string& cell) {
  std::string text = lower_case(cell);
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  if (text.starts_with('+')) text.erase(0, 1);
  // A comma before three digits may part thousands, so it is not taken as a decimal comma.
  if (const std::size_t comma = text.find(',');
      comma != std::string::npos &&
      (comma + 4 != text.size() || text.starts_with('0') || text.starts_with("-0"))) {
    text[comma] = '.';
  }
  const std::optional<double> number = parse_number<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::optional<std::size_t> titled_column(const TextRow& row) {
  for (const std::string_view title : label_titles) {
    const auto found = std::ranges::find(row.cells, title, lower_case);
    if (found != row.cells.end()) return found - row.cells.begin();
  }
  return std::nullopt;
}

bool has_titles(Rows rows) {
  if (titled_column(rows[0])) return true;
  for (std::size_t column = 0; rows.size() > 1 && column < rows[1].cells.size(); ++column) {
    if (!number_in(cell_at(rows[0], column)) && number_in(rows[1].cells[column])) return true;
  }
  return false;
}

// Whether the column counts the rows, from 0 or from 1.
bool is_index(Rows rows, std::size_t column) {
  double next = number_in(cell_at(rows[0], column)) == 1 ? 1 : 0;
  return rows.size() > 1 && std::ranges::all_of(rows, [&](const TextRow& row) {
           return number_in(cell_at(row, column)) == next++;
         });
}

std::vector<std::size_t> label_columns(const TextRow* titles, Rows rows) {
  if (const auto titled = titles != nullptr ? titled_column(*titles) : std::nullopt) {
    return {*titled};
  }
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < rows[0].cells.size(); ++column) {
    if (number_in(rows[0].cells[column])) columns.push_back(column);
  }
  if (columns.size() > 1 && is_index(rows, columns[0])) columns.erase(columns.begin());
  if (columns.size() > 1 && titles != nullptr) {
    fail("it has several columns of numbers ({}). Give the labels' column the title \"label\".",
         fmt::join(titles->cells, ", "));
  }
  return columns.empty() ? std::vector{rows[0].cells.size() - 1} : columns;
}

double label_in(const TextRow& row, std::size_t column) {
  const std::string& cell = cell_at(row, column);
  if (cell.empty()) fail("line {} has no label. Add it, or write -100 to ignore it.", row.line);
  const std::optional<double> number = number_in(cell);
  if (!number) {
    fail(
        "the label \"{:.40}\" on line {} is not a plain number. Write each class as the number of "
        "the model's score for it, from 0, and fractions with a point.",
        cell, row.line);
  }
  return *number;
}

}  // namespace

LabelTable parse_label_table(std::string_view text) {
  const std::vector<TextRow> all = split_table(text);
  const TextRow* titles = !all.empty() && has_titles(all) ? all.data() : nullptr;
  const Rows rows = Rows(all).subspan(titles != nullptr ? 1 : 0);
  if (rows.empty()) fail("it holds no labels. Write one on each line.");
  const std::vector<std::size_t> columns = label_columns(titles, rows);
  const std::size_t width = std::max(all[0].cells.size(), rows[0].cells.size());
  std::vector<double> numbers;
  for (const TextRow& row : rows) {
    if (row.cells.size() > width) {
      fail("line {} has {}, but the first has {}. Put quotes around text that holds a delimiter.",
           row.line, counted(row.cells.size(), "cell"), width);
    }
    for (const std::size_t column : columns) numbers.push_back(label_in(row, column));
  }
  std::vector<std::int64_t> sizes{std::ssize(rows)};
  if (columns.size() > 1) sizes.push_back(std::ssize(columns));
  LabelTable table{tensor_of(numbers, sizes, std::ranges::all_of(numbers, [](double number) {
                               return number == std::round(number) && std::abs(number) < 1e15;
                             }))};
  constexpr std::size_t most_other_columns = 16;
  for (std::size_t column = 0; column < std::min(width, most_other_columns); ++column) {
    if (std::ranges::binary_search(columns, column)) continue;
    std::vector<std::string>& cells = table.other_columns.emplace_back();
    for (const TextRow& row : rows) cells.push_back(cell_at(row, column));
  }
  return table;
}

}  // namespace twinlens
