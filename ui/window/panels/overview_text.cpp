// The inspector's page while nothing is selected.
#include "core/base/printable.h"
#include "core/text/difference_text.h"
#include "core/text/key_figures.h"
#include "core/text/metric_text.h"
#include "core/text/output_text.h"
#include "core/text/wording.h"
#include "ui/paint/text.h"
#include "ui/window/panels/item_text.h"
#include "ui/window/panels/rich_text.h"

namespace twinlens {
namespace {

constexpr std::size_t most_outputs = 8;
constexpr std::size_t most_edits = 10;
constexpr std::size_t most_candidates = 3;  // More columns than this do not fit the panel.

using Action = PageLink::Action;

void add_metrics(RichText& page, const Outline& outline) {
  const Comparison& comparison = outline.comparison();
  const Measurements& measurements = comparison.measurements;
  if (outline.is_alone() || outline.report->samples == 0 || outline.report->example) return;
  page.heading("Metrics");
  for (std::size_t named = none; const Metric& metric : measurements.metrics) {
    if (comparison.structure.outputs.size() > 1 && metric.output != named) {
      named = metric.output;
      page.paragraph("Of " + breakable(output_label(comparison.structure, named)));
    }
    const std::string interval = metric_interval_text(metric);
    page.row(escaped(metric_name(metric.kind).title),
             {"<b>" + escaped(metric_values_text(metric)) + "</b>" +
              (interval.empty()
                   ? QString()
                   : "<br><small>" + page.muted("95% interval " + escaped(interval)) + "</small>")},
             metric_name(metric.kind).help);
  }
  if (const Metric* leading = leading_metric(*outline.report, comparison)) {
    page.paragraph(escaped(metric_chance_text(*leading)));
  }
  QStringList links;
  if (measurements.answers && measurements.answers->changed > 0) {
    links << page.action(escaped(counted(measurements.answers->changed, "changed answer")),
                         Action::ShowExamples);
  }
  const bool has_labels = std::ranges::any_of(measurements.metrics, &Metric::has_ground_truth);
  links << page.action(has_labels ? "Other metrics…" : "Labels and metrics…",
                       Action::ChooseMetrics);
  page.paragraph(links.join(" · "));
}

void add_outputs(RichText& page, const Outline& outline) {
  const Comparison& comparison = outline.comparison();
  const std::vector<Measurement>& outputs = comparison.measurements.outputs;
  if (outline.is_alone() || outputs.empty()) return;
  page.heading(outputs.size() == 1 ? "Output" : "Outputs");
  if (outputs.size() == 1) {
    add_figures(page, outputs[0]);
    return;
  }
  constexpr int name_percent = 66;  // An output's name is longer than its figure.
  for (std::size_t at = 0; at < std::min(outputs.size(), most_outputs); ++at) {
    page.row(page.link({false, outline.output_block(at)}), {page.chip(&outputs[at])},
             figure::sqnr.help, name_percent);
    if (const Measurement& worst = worst_part(outputs[at]); &worst != &outputs[at]) {
      page.row("its worst part, " + escaped(worst.source), {page.chip(&worst)}, figure::sqnr.help,
               name_percent);
    }
  }
  if (outputs.size() > most_outputs) {
    page.row("worst output", {page.chip(worst_output(comparison))}, figure::output_sqnr.help,
             name_percent);
  }
}

void add_candidates(RichText& page, const Report& report) {
  if (report.candidates.size() < 2) return;
  page.heading("Candidates");
  if (report.candidates.size() > most_candidates) {
    for (const Comparison& each : report.candidates) {
      page.row(escaped(column_name(each)),
               {page.chip(worst_output(each)), escaped(megabytes_text(each.model().weight_bytes))},
               figure::output_sqnr.help);
    }
    page.paragraph(page.action("Compare them on every figure", Action::ShowCandidates));
    return;
  }
  QStringList names;
  for (const Comparison& each : report.candidates) {
    names << page.muted(breakable(column_name(each)));
  }
  page.row("", names);
  for (const CandidateRow& row : candidate_rows(report)) {
    QStringList cells;
    for (std::size_t at = 0; at < row.cells.size(); ++at) {
      cells << (row.measurements.empty() ? escaped(row.cells[at])
                                         : page.chip(row.measurements[at]));
    }
    page.row(escaped(row.title), cells, row.help);
  }
}

// The first few edits, and a link to the table of all changes.
void add_changes(RichText& page, const Outline& outline) {
  page.heading("Changes");
  std::size_t listed = 0;
  for (std::size_t at = 0; at < outline.blocks.size() && listed < most_edits; ++at) {
    const Block& block = outline.blocks[at];
    if (!block.is_edited()) continue;
    QStringList lines;
    for (const std::string& change : block.changes) lines << escaped(change);
    if (lines.isEmpty()) lines << escaped(status_name(block.status));
    page.paragraph(page.link({false, at}) + ' ' + page.muted(lines.join("; ")));
    ++listed;
  }
  const QString sampled =
      outline.report->weights_compared ? "" : page.muted(", with the weights only sampled");
  page.paragraph(
      page.action(escaped(counted(outline.cache.changes, "change")), Action::ShowChanges) +
      (listed > 0 ? " in all" : "") + sampled);
}

}  // namespace

QString overview_page(const Scene& scene) {
  const Outline& outline = scene.outline();
  const Report& report = *outline.report;
  RichText page(scene);
  page.title("Overview");
  const Sides<std::string> names = distinct_names(report.reference, outline.model(Candidate));
  const std::string models = outline.is_alone() ? model_name(report.reference)
                                                : names[Candidate] + " against " + names[Reference];
  page.paragraph(
      page.muted(escaped(models + (report.samples > 0 ? ", on " : ", ") + samples_text(report))));
  for (const std::string& caution : output_cautions(outline.comparison().structure)) {
    page.paragraph(page.marked(escaped(caution)));
  }
  add_candidates(page, report);
  add_metrics(page, outline);
  if (report.candidates.size() == 1 || report.candidates.size() > most_candidates) {
    add_outputs(page, outline);
  }
  if (!outline.is_alone()) add_changes(page, outline);
  return page.finish();
}

}  // namespace twinlens
