#include "core/text/markdown.h"

#include <fmt/format.h>
#include <algorithm>
#include <cctype>

#include "core/base/printable.h"
#include "core/text/difference_text.h"
#include "core/text/finding_summary.h"
#include "core/text/finding_text.h"
#include "core/text/key_figures.h"
#include "core/text/pair_table.h"
#include "core/text/recipe_text.h"
#include "core/text/repair_text.h"
#include "core/text/task_tables.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

constexpr std::size_t most_findings = 10;
constexpr std::size_t most_changes = 50;
constexpr std::size_t most_pairs = 10;

using Row = std::vector<std::string>;

// Escapes text so that it is shown as it is, on one line.
std::string literal(std::string_view raw) {
  const std::string text = printable(raw);
  const auto is_in_word = [&](std::size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    // An underscore inside a word is never markup, and names are full of them.
    const bool is_markup = text[at] == '_' ? !is_in_word(at - 1) || !is_in_word(at + 1)
                                           : std::string_view("\\`*[]<>|&#~$").find(text[at]) !=
                                                 std::string_view::npos;
    if (is_markup) result += '\\';
    result += text[at];
    // A backslash does not stop a mention or a bare link, but an invisible word joiner does.
    if (text[at] == '@' || text[at] == '#' || text.compare(at, 3, "://") == 0 ||
        text.compare(at, 4, "www.") == 0) {
      result += "&#8288;";
    }
  }
  return result;
}

// A table whose first row holds the titles. Columns from `first_figure` on are aligned right.
std::string markdown_table(const std::vector<Row>& rows, std::size_t first_figure) {
  std::string text;
  for (const Row& row : rows) {
    for (const std::string& cell : row) text += fmt::format("| {} ", literal(cell));
    text += "|\n";
    if (&row != rows.data()) continue;
    for (std::size_t at = 0; at < row.size(); ++at) text += at < first_figure ? "|---" : "|---:";
    text += "|\n";
  }
  return text + '\n';
}

std::string left_out(std::size_t count, std::size_t most, std::string_view noun) {
  if (count <= most) return {};
  return fmt::format("The full report has {}.\n\n",
                     counted(count - most, fmt::format("more {}", noun)));
}

// A section that GitHub shows closed.
std::string folded(std::string_view title, const std::string& body) {
  return fmt::format("<details><summary>{}</summary>\n\n{}</details>\n\n", title, body);
}

std::string verdict_section(const Report& report, const Comparison& comparison,
                            const Bands& bands) {
  const Verdict verdict = verdict_of(report, comparison, bands);
  std::vector<Row> rows(2);
  for (const KeyFigure& each : verdict.figures) {
    rows[0].emplace_back(each.name.title);
    rows[1].push_back(each.note.empty() ? each.value
                                        : fmt::format("{} ({})", each.value, each.note));
  }
  std::string text = fmt::format("## {}\n\n{}\n\n{}", literal(verdict.headline),
                                 literal(verdict.detail), markdown_table(rows, none));
  for (const std::string& caution : cautions(report, comparison)) {
    text += fmt::format("> **Warning:** {}\n\n", literal(caution));
  }
  return text;
}

// The metrics stand in the open, and the examples and the classes start closed.
std::string task_section(const Report& report, const Comparison& comparison) {
  constexpr std::size_t most_examples = 20;
  std::string text;
  for (const TaskTable& each : task_tables(report, comparison, most_examples)) {
    std::string body = markdown_table(each.with_titles(), each.first_figure);
    for (const std::string& note : each.notes) body += literal(note) + "\n\n";
    text += text.empty() || each.is_metrics ? fmt::format("### {}\n\n{}", each.title, body)
                                            : folded(each.title, body);
  }
  return text;
}

std::string repair_section(const Comparison& comparison) {
  if (!comparison.repair) return {};
  std::string text =
      fmt::format("### Repair\n\n**{}.**", literal(repair_headline(*comparison.repair)));
  for (const std::string& note : repair_notes(*comparison.repair)) text += ' ' + literal(note);
  return text + "\n\n";
}

std::string findings_section(const Comparison& comparison) {
  const Diagnosis& diagnosis = comparison.diagnosis;
  if (diagnosis.findings.empty() && !diagnosis.recipe) return {};
  std::string text = "### Findings\n\n";
  if (comparison.is_what_if() && diagnosis.took_extra_runs()) {
    text += fmt::format("{}\n\n", kept_diagnosis_text);
  }
  for (std::size_t at = 0; at < std::min(diagnosis.findings.size(), most_findings); ++at) {
    const Finding& finding = diagnosis.findings[at];
    text += fmt::format("{}. **{}.** {} {}\n", at + 1, finding_title(finding),
                        literal(finding_message(finding, comparison.structure)),
                        literal(finding_remedy(finding, comparison.structure)));
  }
  text += '\n' + left_out(diagnosis.findings.size(), most_findings, "finding");
  if (!diagnosis.recipe) return text;
  text += fmt::format("**Recipe.** {}\n\n", literal(recipe_summary(*diagnosis.recipe)));
  for (const std::string& module : diagnosis.recipe->float_modules) {
    text += fmt::format("- Leave {} in {}.\n", literal(module),
                        diagnosis.recipe->float32 ? "float32" : "float");
  }
  for (const std::string& module : diagnosis.recipe->eight_bit_modules) {
    text += fmt::format("- Raise {} to 8 bits.\n", literal(module));
  }
  return text + '\n';
}

// Edits are listed in the open. A list of nothing but quantized and fused layers starts closed.
std::string changes_section(const Report& report, const Comparison& comparison) {
  std::vector<DiffLine> lines = diff_lines(report.reference, comparison.structure);
  if (lines.empty()) return {};
  const auto is_expected = [](const DiffLine& line) {
    return line.status == DiffStatus::Quantized || line.status == DiffStatus::Fused;
  };
  if (lines.size() > most_changes) std::ranges::stable_partition(lines, std::not_fn(is_expected));
  std::vector<Row> rows{{"Where", "Change", "Details"}};
  for (const DiffLine& line : std::span(lines).first(std::min(lines.size(), most_changes))) {
    rows.push_back({line.name, std::string(status_name(line.status)), line.text});
  }
  const std::string body =
      markdown_table(rows, none) + left_out(lines.size(), most_changes, "change");
  return std::ranges::all_of(lines, is_expected) ? folded(counted(lines.size(), "change"), body)
                                                 : "### Changes\n\n" + body;
}

std::string pairs_section(const Comparison& comparison) {
  std::vector<std::size_t> pairs = worst_pairs(comparison);
  pairs.resize(std::min(pairs.size(), most_pairs));
  std::vector<Row> rows(pairs.size() + 1);
  for (const int index : {0, sqnr_column, local_column, weight_column}) {
    if (index == local_column && !comparison.measurements.has_local()) continue;
    const Column& column = pair_columns()[static_cast<std::size_t>(index)];
    rows[0].emplace_back(column.name.title);
    for (std::size_t at = 0; at < pairs.size(); ++at) {
      rows[at + 1].push_back(column.text({comparison, pairs[at]}));
    }
  }
  return folded("Pairs with the lowest SQNR", markdown_table(rows, 1));
}

std::string candidates_section(const Report& report) {
  std::vector<Row> rows{{"Figure"}};
  for (const Comparison& each : report.candidates) rows[0].push_back(column_name(each));
  for (CandidateRow& row : candidate_rows(report)) {
    row.cells.insert(row.cells.begin(), row.title);
    rows.push_back(std::move(row.cells));
  }
  return "## All candidates\n\n" + markdown_table(rows, 1);
}

}  // namespace

std::string report_markdown(const Report& report, const Bands& bands,
                            std::span<const NamedNote> notes) {
  std::string text = report.candidates.empty() ? verdict_section(report, report.alone, bands) : "";
  for (const Comparison& comparison : report.candidates) {
    text += verdict_section(report, comparison, bands);
    text += repair_section(comparison);
    text += task_section(report, comparison);
    text += findings_section(comparison);
    text += changes_section(report, comparison);
    if (report.samples > 0) text += pairs_section(comparison);
  }
  if (report.candidates.size() > 1) text += candidates_section(report);
  if (!notes.empty()) text += "## Notes\n\n";
  for (NamedNote note : notes) {
    std::ranges::replace(note.text, '\n', ' ');
    text += fmt::format("- On **{}**: {}\n", literal(note.layer), literal(note.text));
  }
  return text;
}

}  // namespace twinlens
