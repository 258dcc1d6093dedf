#include "ui/export/html_writer.h"

#include <algorithm>
#include "core/text/difference_text.h"
#include "core/text/output_text.h"
#include "core/text/pair_table.h"
#include "core/text/wording.h"
#include "ui/export/html_parts.h"
#include "ui/export/titled_pictures.h"
#include "ui/paint/text.h"

namespace twinlens {
namespace {

constexpr std::size_t most_histograms = 6;

QString style(const Theme& theme) {
  return QString(
             R"(body { margin: 2em auto; padding: 0 1em; max-width: 76em; font: 15px/1.45 sans-serif; color: %1; background: %2 }
h2 { margin-top: 1.8em; font-size: 1.2em }
.muted, th { color: %3 }
.scroll { max-height: 36em; overflow: auto; border: 1px solid %4 }
table { border-collapse: collapse; width: 100% }
th { position: sticky; top: 0; background: %5; font-weight: 500 }
th, td { padding: .25em .7em; text-align: left; border-bottom: 1px solid %5 }
.figure { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
.chip { padding: .1em .6em; border-radius: 1em }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(28em, 1fr)) }
svg { max-width: 100%; height: auto }
header { display: flex; flex-wrap: wrap; gap: 1em 0; align-items: center; padding: .4em 0 .4em 1em; border-left: 6px solid }
header > div:first-child { flex: 1 1 26em; padding-right: 1em }
h1, header p { margin: .1em 0; overflow-wrap: anywhere }
h1 { font-size: 1.55em }
.key { padding: 0 1.2em; border-left: 1px solid %4; font-size: .85em; color: %3; align-self: stretch }
.key b { display: block; font-size: 1.5em; color: %1 }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(20em, 1fr)); gap: 1em; align-items: start }
.card { padding: .8em 1em; border: 1px solid %4; border-radius: 8px; overflow-wrap: anywhere }
.card h3 { margin: 0; font-size: 1.05em }
.card p { margin: .35em 0 }
.card svg { display: block; width: 100% }
.card .caption { margin-top: 0; font-size: .8em; color: %3 }
.place, .card summary { color: %6 }
.gain { font-weight: 600 }
summary { cursor: pointer }
.narrow, .map { width: auto }
.map { border-collapse: separate; border-spacing: 2px; font-size: .85em }
.map th, .narrow th { position: static; background: none; border: none }
.map td { text-align: center; border: none; border-radius: 4px }
.tree { border: 1px solid %4; font-size: .92em }
.tree details > :not(summary) { margin-left: 1.1em }
.line { display: flex; gap: 1em; align-items: center; padding: .2em .6em; border-bottom: 1px solid %5 }
.line > span { flex: 0 0 26vw; max-width: 22em }
.line > span:first-child { flex: 1; max-width: none; overflow-wrap: anywhere }
.line > span:last-child { flex: 0 0 8.5em }
summary.line > span:first-child::before { content: "▸ " }
[open] > summary.line > span:first-child::before { content: "▾ " }
summary.line:hover { background: %5 }
.op { display: inline-block; margin: 1px 3px 1px 0; padding: 0 .4em; border-left: 4px solid }
.mix { display: flex; gap: 2px; height: 7px }
.mix i { min-width: 4px }
mark { padding: 0 .4em; color: inherit; background: %7 }
)")
      .arg(theme.text.name(), theme.card.name(), theme.muted.name(), theme.border.name(),
           theme.window.name(), theme.accent.name(), theme.tint("changed").name());
}

// A heading and its body; nothing if the body is empty.
QString section(const char* title, const QString& body) {
  return body.isEmpty() ? body : QString("<h2>%1</h2>\n%2\n").arg(title, body);
}

QString outputs(const Scene& scene) {
  QString html;
  const Comparison& comparison = scene.outline().comparison();
  for (std::size_t at = 0; at < comparison.measurements.outputs.size(); ++at) {
    const Measurement& output = comparison.measurements.outputs[at];
    if (headline(&output).empty()) continue;
    const QString label = escaped(capitalised(output_label(comparison.structure, at)));
    html += QString("<p>%1: %2 <span class=\"muted\">%3</span>")
                .arg(label, html_sqnr(scene, &output), escaped(caveat(output)));
    for (std::size_t part = 0; part < output.parts.size(); ++part) {
      html +=
          "<br>" + escaped(part_label(output, part)) + ": " + html_sqnr(scene, &output.parts[part]);
    }
    if (output.worst_channel) {
      html += "<br><span class=\"muted\">The worst is " + escaped(worst_channel_text(output)) +
              "</span>";
    }
    html += "</p>\n";
  }
  return html;
}

QString notes(const Scene& scene) {
  QString html;
  for (const auto& [block, number] : scene.note_numbers) {
    html += QString("<p><b>%1. %2</b><br>%3</p>\n")
                .arg(QString::number(number), escaped(scene.outline().blocks[block].name),
                     escaped(scene.note_on(block)));
  }
  return html;
}

// The table of pairs, worst first, without the columns that are empty for every pair.
QString table(const Scene& scene) {
  const Comparison& comparison = scene.outline().comparison();
  std::vector<bool> is_filled;
  for (const Column& column : pair_columns()) {
    is_filled.push_back(std::ranges::any_of(
        scene.outline().cache.worst_pairs,
        [&](std::size_t pair) { return !column.text({comparison, pair}).empty(); }));
  }
  const auto cell = [&](const char* tag, const Column& column, const QString& content) {
    if (!is_filled[static_cast<std::size_t>(&column - pair_columns().data())]) return QString();
    return QString("<%1%2%3>%4</%1>")
        .arg(tag, column.rank != nullptr ? " class=\"figure\"" : "",
             std::string_view(tag) == "th" ? " title=\"" + escaped(column.name.help) + '"' : "",
             content);
  };
  QString html = "<div class=\"scroll\"><table>\n<tr>";
  for (const Column& column : pair_columns()) {
    html += cell("th", column, escaped(column.name.title));
  }
  html += "</tr>\n";
  for (const std::size_t index : scene.outline().cache.worst_pairs) {
    const PairRow row(comparison, index);
    html += "<tr>";
    for (const Column& column : pair_columns()) {
      const bool is_sqnr = &column == &pair_columns()[sqnr_column];
      html +=
          cell("td", column,
               is_sqnr ? html_sqnr(scene, worst_result(row.figures)) : escaped(column.text(row)));
    }
    html += "</tr>\n";
  }
  return html + "</table></div>";
}

QString changes(const Outline& outline) {
  if (outline.is_alone()) return {};
  QString rows;
  for (const DiffLine& line :
       diff_lines(outline.model(Reference), outline.comparison().structure)) {
    rows += QString("<tr><td>%1</td><td>%2</td><td>%3</td></tr>\n")
                .arg(escaped(line.name), escaped(status_name(line.status)), escaped(line.text));
  }
  if (rows.isEmpty()) return "<p>No change was found.</p>";
  return "<div class=\"scroll\"><table>\n<tr><th>Where</th><th>Change</th><th>Details</th></tr>\n" +
         rows + "</table></div>";
}

// Histograms of the pairs where the SQNR drops most. The other pairs mostly pass on error that was
// made earlier.
QString histograms(const Scene& scene) {
  std::vector<std::size_t> blocks = worst_blocks(scene.outline());
  std::ranges::stable_sort(blocks, std::greater(), [&](std::size_t block) {
    return scene.outline().pair_figures(block).drop_db.value_or(0);
  });
  blocks.resize(std::min(blocks.size(), most_histograms));
  QString html;
  for (const std::size_t block : blocks) {
    if (auto chart = histogram_chart(scene, block, 0, HistogramOf::Values, true)) {
      html += inline_svg(chart_picture(scene, std::move(chart)));
    }
  }
  return html.isEmpty() ? html : "<div class=\"charts\">" + html + "</div>";
}

}  // namespace

QString inline_svg(const Picture& picture) {
  const QByteArray svg = to_svg(picture);
  return QString::fromUtf8(svg.mid(svg.indexOf("<svg")));
}

QString html_pill(const Theme& theme, std::string_view tone, std::string_view text,
                  std::string_view help) {
  if (text.empty()) return {};
  return QString(R"(<span class="chip" style="background:%1;color:%2"%3>%4</span>)")
      .arg(theme.strong(tone).name(), theme.text_on(tone).name(),
           help.empty() ? "" : " title=\"" + escaped(help) + '"', escaped(text));
}

QString html_sqnr(const Scene& scene, const Measurement* measurement) {
  return html_pill(scene.theme(), sqnr_tone(measurement, scene.bands), headline(measurement));
}

QByteArray to_html(const Scene& scene, const std::optional<Area>& crop) {
  const QString title = scene_title(scene).toHtmlEscaped();
  const auto depth = depth_chart(scene);
  const QString page =
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
      "'unsafe-inline'\">\n"
      "<title>" +
      title + "</title>\n<style>\n" + style(scene.theme()) + "</style>\n</head>\n<body>\n" +
      html_verdict(scene) + "<p class=\"muted\">" + title + ". " +
      scene_subtitle(scene).toHtmlEscaped() + ".</p>\n" + section("Metrics", html_metrics(scene)) +
      section("Findings", html_findings(scene)) + section("Candidates", html_candidates(scene)) +
      section("Outputs", outputs(scene)) + section("Notes", notes(scene)) +
      section("Repeated blocks", html_block_map(scene)) + section("Modules", html_modules(scene)) +
      section("Changes", changes(scene.outline())) +
      section("Along the model", depth ? inline_svg(chart_picture(scene, depth)) : QString()) +
      section(scene.outline().report->samples > 0 ? "Pairs, worst first" : "Pairs", table(scene)) +
      section("Where the SQNR drops most", histograms(scene)) +
      section("Graphs", inline_svg(graph_picture(scene, crop))) + "</body>\n</html>\n";
  return page.toUtf8();
}

}  // namespace twinlens
