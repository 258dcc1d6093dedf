#include "ui/window/panels/rows.h"

#include <algorithm>
#include <ranges>
#include "core/text/difference_text.h"
#include "core/text/key_figures.h"
#include "core/text/pair_table.h"
#include "core/text/quantizer_table.h"
#include "core/text/wording.h"
#include "ui/paint/text.h"

namespace twinlens {
namespace {

using PairIndices = std::shared_ptr<const std::vector<std::size_t>>;

void add_other_candidates(const Outline& outline, const PairIndices& pairs, Rows& rows) {
  const Report& report = *outline.report;
  for (std::size_t other = 0; other < report.candidates.size() && report.candidates.size() > 1;
       ++other) {
    const auto results = std::make_shared<const std::vector<const Measurement*>>(
        same_results(report, outline.presentation.candidate, other));
    const auto figure = [results, pairs](std::size_t row) { return (*results)[(*pairs)[row]]; };
    rows.columns.insert(rows.columns.begin() + sqnr_column + 1 + static_cast<std::ptrdiff_t>(other),
                        {plain(column_name(report.candidates[other])),
                         "This candidate's SQNR at the same tensor of the reference.",
                         [figure](std::size_t row) { return headline(figure(row)); },
                         [figure](std::size_t row) { return sortable_db(figure(row)); }, figure,
                         report.samples == 0 || other == outline.presentation.candidate});
  }
}

bool is_hidden(const Outline& outline, const Column& column, int index) {
  if (outline.is_alone()) return index > 1;
  if (index == local_column) return !outline.cache.has_local;
  if (index == weight_column) return !outline.report->weights_compared;
  return column.rank != nullptr && outline.report->samples == 0;
}

}  // namespace

Rows pair_rows(const Outline& outline) {
  const Comparison& comparison = outline.comparison();
  // The rank is the position in the list of worst pairs, which also orders agreement rates.
  std::vector<std::optional<double>> places(comparison.pairs().size());
  std::vector<bool> is_listed(places.size());
  for (double place = 0; const std::size_t pair : outline.cache.worst_pairs) {
    const std::size_t block = outline.block_of_pair[pair];
    const Measurement* worst = outline.measurement(block);
    is_listed[pair] = true;
    if (worst != nullptr && (outline.ranking_sqnr(block) || worst->agreement || worst->problem)) {
      places[pair] = place++;
    }
  }
  Rows rows{.sorted_by = sqnr_column, .placeholder = "No pair was found."};
  const auto pairs = std::make_shared<std::vector<std::size_t>>();
  for (std::size_t pair = 0; pair < is_listed.size(); ++pair) {
    if (!is_listed[pair]) continue;
    pairs->push_back(pair);
    rows.blocks.push_back(outline.block_of_pair[pair]);
  }
  const auto pair_in = [&comparison, pairs](std::size_t row) {
    return PairRow(comparison, (*pairs)[row]);
  };
  for (int index = 0; const Column& column : pair_columns()) {
    Rows::Column& added = rows.columns.emplace_back(
        plain(column.name.title), plain(column.name.help),
        [&column, pair_in](std::size_t row) { return column.text(pair_in(row)); });
    if (column.rank != nullptr) {
      added.rank = [&column, pair_in](std::size_t row) { return column.rank(pair_in(row)); };
    }
    added.is_hidden = is_hidden(outline, column, index++);
  }
  rows.columns[local_column].measurement = [pair_in](std::size_t row) {
    return if_any(pair_in(row).figures.local);
  };
  Rows::Column& sqnr = rows.columns[sqnr_column];
  sqnr.measurement = [pair_in](std::size_t row) { return worst_result(pair_in(row).figures); };
  sqnr.rank = [pairs, places = std::move(places)](std::size_t row) {
    return places[(*pairs)[row]];
  };
  if (outline.report->candidates.size() > 1) sqnr.title = plain(column_name(outline.comparison()));
  add_other_candidates(outline, pairs, rows);
  return rows;
}

Rows quantizer_rows(const Outline& outline) {
  const Side side = outline.is_alone() ? Reference : Candidate;
  const Comparison& comparison = outline.comparison();
  const ModelInfo& model = outline.model(side);
  const std::vector<std::string>& names = outline.cache.quantizer_names[side];
  Rows rows{.sorted_by = gain_column, .placeholder = "This model has no quantizer."};
  for (std::size_t at = 0; at < model.quantizers.size(); ++at) {
    rows.blocks.push_back(outline.block_of_quantizer(side, at));
  }
  for (const QuantizerColumn& column : quantizer_columns()) {
    Rows::Column& added = rows.columns.emplace_back(
        plain(column.name.title), plain(column.name.help),
        [&](std::size_t row) { return column.text({model, comparison, row, names[row]}); });
    if (column.rank != nullptr) {
      added.rank = [&](std::size_t row) {
        return column.rank({model, comparison, row, names[row]});
      };
    }
    added.is_hidden = std::ranges::all_of(std::views::iota(std::size_t{0}, model.quantizers.size()),
                                          [&](std::size_t row) { return added.text(row).empty(); });
  }
  return rows;
}

Rows change_rows(const Outline& outline) {
  if (outline.is_alone()) return {.placeholder = "Add a candidate to compare this model with."};
  const auto lines = std::make_shared<const std::vector<DiffLine>>(
      diff_lines(outline.model(Reference), outline.comparison().structure));
  Rows rows{
      .columns = {{"Where", "The layer, in running order.",
                   [lines](std::size_t row) { return (*lines)[row].name; }},
                  {"Change", "The most severe of the layer's differences.",
                   [lines](std::size_t row) {
                     return std::string(status_name((*lines)[row].status));
                   }},
                  {"Details", "What differs.",
                   [lines](std::size_t row) { return (*lines)[row].text; }}},
      .placeholder = outline.report->weights_compared
                         ? "The two models are the same."
                         : "No change was found, but the weights were only sampled. Choose Run > "
                           "Compare All Weights."};
  for (const DiffLine& line : *lines) {
    rows.blocks.push_back(line.node == none ? none : outline.block_of_node[line.side][line.node]);
  }
  return rows;
}

Rows candidate_table(const Outline& outline) {
  const Report& report = *outline.report;
  const auto figures = std::make_shared<const std::vector<CandidateRow>>(candidate_rows(report));
  Rows rows{.columns = {{"Figure", "A figure of the outputs, or the size.",
                         [figures](std::size_t row) { return (*figures)[row].title; }}},
            .blocks = std::vector(figures->size(), none),
            .placeholder = "Add a candidate to compare this model with.",
            .row_help = [figures](std::size_t row) { return (*figures)[row].help; }};
  for (std::size_t at = 0; at < report.candidates.size(); ++at) {
    rows.columns.push_back(
        {.title = plain(column_name(report.candidates[at])),
         .help = plain(report.candidates[at].model().path),
         .text = [figures, at](std::size_t row) { return (*figures)[row].cells[at]; },
         .measurement =
             [figures, at](std::size_t row) {
               const auto& measurements = (*figures)[row].measurements;
               return measurements.empty() ? nullptr : measurements[at];
             }});
  }
  return rows;
}

}  // namespace twinlens
