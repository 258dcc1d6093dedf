// The top of the HTML page: the verdict, the findings' cards, the candidates and the map.
#include "core/text/finding_text.h"
#include "core/text/key_figures.h"
#include "core/text/recipe_text.h"
#include "core/text/repair_text.h"
#include "core/text/task_tables.h"
#include "core/text/wording.h"
#include "ui/export/html_parts.h"
#include "ui/export/titled_pictures.h"
#include "ui/paint/card_marks.h"
#include "ui/paint/evidence_painter.h"
#include "ui/paint/text.h"

namespace twinlens {
namespace {

// A paragraph of this CSS class; nothing if the text is empty.
QString paragraph(const char* kind, std::string_view text) {
  return text.empty() ? QString() : QString("<p class=\"%1\">%2</p>").arg(kind, escaped(text));
}

QString finding_card(const Scene& scene, std::size_t index) {
  const Comparison& comparison = scene.outline().comparison();
  const Theme& theme = scene.theme();
  const Finding& finding = comparison.diagnosis.findings[index];
  const FindingSummary summary = summary_of(finding, comparison.structure);
  QString html = QString("<div class=\"card\"><h3>%1 %2</h3>")
                     .arg(html_pill(theme, finding_tone(finding), std::to_string(index + 1)),
                          escaped(summary.title)) +
                 paragraph("place", summary.place);
  if (const Evidence evidence = evidence_of(finding, comparison); !evidence.bars.empty()) {
    const QRectF area(0, 0, 320, 52);
    html += inline_svg({plain(evidence.caption), area.size(),
                        [&](QPainter& painter, const QRectF&) {
                          paint_evidence(painter, theme, evidence, area);
                        }}) +
            paragraph("caption", evidence.caption);
  }
  html += paragraph("", summary.evidence);
  if (const std::optional<FindingGain>& gain = summary.gain) {
    const QRectF area(0, 0, 320, 7);
    html += paragraph("gain", gain->text) + inline_svg({plain(figure::gain.help), area.size(),
                                                        [&](QPainter& painter, const QRectF&) {
                                                          paint_gain(painter, theme, *gain, area);
                                                        }});
  }
  return html + paragraph("muted", finding_remedy(finding, comparison.structure)) +
         "<details><summary>Why?</summary>" +
         paragraph("", finding_message(finding, comparison.structure)) + "</details></div>\n";
}

QString task_table(const TaskTable& table) {
  QString html = "<table class=\"narrow\">";
  const char* tag = "th";
  for (const std::vector<std::string>& row : table.with_titles()) {
    html += "\n<tr>";
    for (std::size_t at = 0; at < row.size(); ++at) {
      html += QString("<%1%2>%3</%1>")
                  .arg(tag, at < table.first_figure ? "" : " class=\"figure\"", escaped(row[at]));
    }
    html += "</tr>";
    tag = "td";
  }
  html += "</table>";
  for (const std::string& note : table.notes) html += paragraph("muted", note);
  return html;
}

}  // namespace

QString html_verdict(const Scene& scene) {
  const Outline& outline = scene.outline();
  const Verdict verdict = verdict_of(*outline.report, outline.comparison(), scene.bands);
  QString html = QString(R"(<header style="border-color:%1"><div><h1>%2</h1>%3</div>)")
                     .arg(scene.theme().strong(health_tone(verdict.health)).name(),
                          escaped(verdict.headline), paragraph("", verdict.detail));
  for (const KeyFigure& each : verdict.figures) {
    html += QString(R"(<div class="key" title="%1">%2<b>%3</b>%4</div>)")
                .arg(escaped(each.name.help), escaped(each.name.title), escaped(each.value),
                     escaped(each.note));
  }
  html += "</header>\n";
  for (const std::string& warning : cautions(*outline.report, outline.comparison())) {
    html += QString("<p><b>Warning:</b> %1</p>\n").arg(escaped(warning));
  }
  return html;
}

QString html_metrics(const Scene& scene) {
  QString html;
  for (const TaskTable& table :
       task_tables(*scene.outline().report, scene.outline().comparison(), none)) {
    html += table.is_metrics ? task_table(table)
                             : QString("<details><summary>%1</summary>%2</details>")
                                   .arg(escaped(table.title), task_table(table));
  }
  return html;
}

QString html_findings(const Scene& scene) {
  const Comparison& comparison = scene.outline().comparison();
  const Diagnosis& diagnosis = comparison.diagnosis;
  QString html;
  if (comparison.is_what_if() && diagnosis.took_extra_runs()) {
    html += paragraph("", kept_diagnosis_text);
  }
  html += paragraph("muted", sweep_text(*scene.outline().report, comparison));
  QString cards;
  for (std::size_t at = 0; at < diagnosis.findings.size(); ++at) cards += finding_card(scene, at);
  if (!cards.isEmpty()) html += "<div class=\"cards\">" + cards + "</div>";
  if (const std::optional<Repair>& repair = comparison.repair) {
    html += "<h3>Repair</h3>" + paragraph("", repair_headline(*repair) + '.');
    for (const std::string& note : repair_notes(*repair)) html += paragraph("muted", note);
    const auto curve = repair_chart(*repair, repair->steps.size(), scene.theme());
    if (curve) html += inline_svg(chart_picture(scene, curve));
  }
  if (!diagnosis.recipe) return html;
  html += "<h3>Recipe</h3>" + paragraph("", recipe_summary(*diagnosis.recipe)) + "<ul>";
  for (const std::string& module : recipe_layers(*diagnosis.recipe)) {
    html += QString("<li>%1</li>").arg(escaped(module));
  }
  const auto chart = recipe_chart(scene);
  return html + "</ul>" + (chart ? inline_svg(chart_picture(scene, chart)) : QString());
}

QString html_candidates(const Scene& scene) {
  const Report& report = *scene.outline().report;
  if (report.candidates.size() < 2) return {};
  QString html = "<table class=\"narrow\"><tr><th></th>";
  for (const Comparison& each : report.candidates) {
    html += QString("<th class=\"figure\">%1</th>").arg(escaped(column_name(each)));
  }
  for (const CandidateRow& row : candidate_rows(report)) {
    html +=
        QString("</tr>\n<tr title=\"%1\"><td>%2</td>").arg(escaped(row.help), escaped(row.title));
    for (std::size_t at = 0; at < row.cells.size(); ++at) {
      html += QString("<td class=\"figure\">%1</td>")
                  .arg(row.measurements.empty() ? escaped(row.cells[at])
                                                : html_sqnr(scene, row.measurements[at]));
    }
  }
  return html + "</tr></table>";
}

QString html_block_map(const Scene& scene) {
  const Outline& outline = scene.outline();
  if (outline.block_map.rows.empty() || outline.is_alone()) return {};
  const Theme& theme = scene.theme();
  const BlockFigures figures(outline, scene.colouring->mode().key, scene.bands);
  QString html = QString(R"(<p class="muted">%1. %2</p><table class="map"><tr><th></th>)")
                     .arg(escaped(figures.mode().title), escaped(figures.mode().help));
  for (const std::string& column : outline.block_map.columns) {
    html += QString("<th>%1</th>").arg(escaped(column));
  }
  for (const BlockMap::Row& row : outline.block_map.rows) {
    html += QString("</tr>\n<tr><th>%1</th>").arg(escaped(row.name));
    for (std::size_t column = 0; column < outline.block_map.columns.size(); ++column) {
      if (row.cells[column].empty()) {
        html += "<td></td>";
        continue;
      }
      const BlockFigures::Figure cell = figures.worst_of(row.cells[column]);
      html += QString(R"(<td style="background:%1;color:%2" title="%3">%4</td>)")
                  .arg(theme.strong(cell.tone).name(), theme.text_on(cell.tone).name(),
                       escaped(outline.blocks[cell.block].name), escaped(cell.text));
    }
  }
  return html + "</tr></table>";
}

}  // namespace twinlens
