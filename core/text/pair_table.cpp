#include "core/text/pair_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include <cmath>
#include "core/base/printable.h"
#include "core/text/difference_text.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

using Number = std::optional<double>;

template <Number Measurement::* Field>
Number field(PairRow row) {
  const Measurement* measurement = worst_result(row.figures);
  return measurement != nullptr ? measurement->*Field : std::nullopt;
}

Number sqnr_of(PairRow row) { return sortable_db(worst_result(row.figures)); }
Number local_sqnr_of(PairRow row) { return sortable_db(if_any(row.figures.local)); }
Number weight_sqnr_of(PairRow row) { return sortable_db(if_any(row.pair.weight)); }

constexpr auto columns = std::to_array<Column>({
    {{"Pair", "The layer: its module, or its module and its node."},
     [](PairRow row) { return row.pair.name; }},
    {{"Metatype", "The kind of the layer's main operator."},
     [](PairRow row) { return std::string(metatype_name(row.pair.metatype)); }},
    {figure::change, [](PairRow row) { return std::string(status_name(row.pair.status)); }},
    {figure::sqnr, [](PairRow row) { return headline(worst_result(row.figures)); }, sqnr_of},
    {figure::local_sqnr, [](PairRow row) { return headline(if_any(row.figures.local)); },
     local_sqnr_of},
    {figure::drop, [](PairRow row) { return drop_text(row.figures.drop_db); },
     [](PairRow row) { return negated(row.figures.drop_db); }},
    {figure::weight_sqnr, [](PairRow row) { return headline(if_any(row.pair.weight)); },
     weight_sqnr_of},
    {figure::cosine, [](PairRow row) { return cosine_text(field<&Measurement::cosine>(row)); },
     field<&Measurement::cosine>},
    {figure::mse,
     [](PairRow row) { return error_text(field<&Measurement::mean_squared_error>(row)); },
     [](PairRow row) { return negated(field<&Measurement::mean_squared_error>(row)); }},
    {figure::max_error, [](PairRow row) { return error_text(field<&Measurement::max_error>(row)); },
     [](PairRow row) { return negated(field<&Measurement::max_error>(row)); }},
});
static_assert(columns[sqnr_column].rank == sqnr_of && columns[local_column].rank == local_sqnr_of &&
              columns[weight_column].rank == weight_sqnr_of);

// A spreadsheet runs a cell that starts like a formula, even a quoted one.
std::string csv_text(std::string_view raw) {
  const std::string text = printable(raw);
  const std::size_t first = text.find_first_not_of(' ');
  const bool formula =
      first != std::string::npos && std::string_view("=+-@").find(text[first]) != std::string::npos;
  std::string quoted = formula ? "\"'" : "\"";
  for (const char character : text) quoted.append(character == '"' ? 2 : 1, character);
  return quoted + '"';
}

std::string csv_number(Number number) { return number ? fmt::format("{}", *number) : ""; }

// Two cells: the SQNR, and whether it is exact.
std::string csv_sqnr(const Measurement* measurement) {
  if (measurement == nullptr || !measurement->sqnr) return ",";
  return csv_number(measurement->sqnr->db) + (measurement->sqnr->exact ? ",true" : ",false");
}

std::string csv_row(const Comparison& comparison, PairRow row, std::size_t result) {
  const Pair& pair = row.pair;
  const ValueNames values = result < pair.results.size() ? pair.results[result] : ValueNames();
  const Measurement figures =
      result < row.figures.results.size() ? row.figures.results[result] : Measurement();
  return fmt::format(
      "{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{}\r\n",
      csv_text(model_label(comparison.model())), csv_text(pair.name),
      csv_text(metatype_name(pair.metatype)), status_name(pair.status), csv_text(values[Reference]),
      csv_text(values[Candidate]), csv_sqnr(&figures), csv_number(row.figures.drop_db),
      csv_sqnr(if_any(pair.weight)), csv_number(figures.cosine),
      csv_number(figures.mean_squared_error), csv_number(figures.max_error),
      csv_number(figures.agreement), csv_text(caveat(figures)),
      csv_sqnr(result == 0 ? if_any(row.figures.local) : nullptr),
      csv_text(doubt_text(row.figures)), csv_text(changes_text(comparison.structure.changes)));
}

}  // namespace

std::span<const Column> pair_columns() { return columns; }

bool repeats_its_input(const Comparison& comparison, std::size_t pair) {
  constexpr double no_drop_db = 0.01;
  const PairRow row(comparison, pair);
  if (row.pair.metatype != Metatype::Identity && row.pair.metatype != Metatype::Reshaping) {
    return false;
  }
  const auto is_cast = [](const Difference& each) { return kind_of(each) == DifferenceKind::Type; };
  if (!std::ranges::all_of(row.pair.differences, is_cast)) return false;
  if (row.figures.drop_db) return std::abs(*row.figures.drop_db) < no_drop_db;
  // Equal tensors have no drop. Any other pair without one may be where the error first shows.
  const Measurement* result = worst_result(row.figures);
  return result != nullptr && result->mismatched == 0 &&
         (result->sqnr.value_or(Sqnr()).exact || result->agreement == 1.0);
}

std::vector<std::size_t> worst_pairs(const Comparison& comparison) {
  std::vector<std::size_t> pairs = worst_first(comparison);
  std::erase_if(pairs, [&](std::size_t pair) { return repeats_its_input(comparison, pair); });
  return pairs;
}

std::vector<const Measurement*> same_results(const Report& report, std::size_t shown,
                                             std::size_t other) {
  // Candidates fuse differently, so it is the compared value that has to be the same.
  const Comparison& theirs = report.comparison(other);
  std::unordered_map<std::string_view, std::size_t> pair_of_value;
  for (std::size_t at = 0; at < theirs.pairs().size(); ++at) {
    const Pair& pair = theirs.pairs()[at];
    if (!pair.results.empty()) pair_of_value.emplace(pair.results[0][Reference], at);
  }
  std::vector<const Measurement*> results;
  for (const Pair& pair : report.comparison(shown).pairs()) {
    const auto found =
        pair.results.empty() ? pair_of_value.end() : pair_of_value.find(pair.results[0][Reference]);
    results.push_back(found == pair_of_value.end()
                          ? nullptr
                          : worst_result(theirs.measurements.of_pair(found->second)));
  }
  return results;
}

std::string pairs_csv(const Report& report) {
  std::string csv =
      "candidate,pair,metatype,change,reference_value,candidate_value,sqnr_db,exact,drop_db,"
      "weight_sqnr_db,weight_exact,cosine,mean_squared_error,max_error,agreement,caveat,"
      "local_sqnr_db,local_exact,doubt,hypothesis\r\n";
  for (std::size_t at = 0; at < std::max<std::size_t>(report.candidates.size(), 1); ++at) {
    const Comparison& comparison = report.comparison(at);
    for (std::size_t pair = 0; pair < comparison.pairs().size(); ++pair) {
      const std::size_t rows = std::max<std::size_t>(comparison.pairs()[pair].results.size(), 1);
      for (std::size_t result = 0; result < rows; ++result) {
        csv += csv_row(comparison, {comparison, pair}, result);
      }
    }
  }
  return csv;
}

}  // namespace twinlens
