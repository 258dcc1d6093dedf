#include "core/text/terminal.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/base/printable.h"
#include "core/diagnose/sensitivity.h"
#include "core/results/quantizer_names.h"
#include "core/text/difference_text.h"
#include "core/text/finding_summary.h"
#include "core/text/finding_text.h"
#include "core/text/key_figures.h"
#include "core/text/metric_text.h"
#include "core/text/output_text.h"
#include "core/text/pair_table.h"
#include "core/text/quantizer_table.h"
#include "core/text/recipe_text.h"
#include "core/text/repair_text.h"
#include "core/text/task_tables.h"
#include "core/text/verdict.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

using Row = std::vector<std::string>;

std::size_t width_of(const std::string& text) {
  return static_cast<std::size_t>(std::ranges::count_if(
      text, [](char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80U; }));
}

// The columns from `first_figure` on are aligned to the right.
std::string table(std::vector<Row> rows, std::size_t first_figure) {
  std::vector<std::size_t> widths;
  for (Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t at = 0; at < row.size(); ++at) {
      row[at] = printable(row[at]);
      widths[at] = std::max(widths[at], width_of(row[at]));
    }
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t at = 0; at < row.size(); ++at) {
      const std::string padding(widths[at] - width_of(row[at]), ' ');
      line += "  " + (at < first_figure ? row[at] + padding : padding + row[at]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string outputs_text(const Comparison& comparison) {
  std::vector<Row> rows;
  std::string notes;
  for (std::size_t at = 0; at < comparison.measurements.outputs.size(); ++at) {
    const Measurement& figures = comparison.measurements.outputs[at];
    Row& row = rows.emplace_back(
        Row{capitalised(output_label(comparison.structure, at)), headline(&figures)});
    if (figures.cosine) row.push_back("cosine " + cosine_text(figures.cosine));
    if (figures.max_error) row.push_back("max error " + error_text(figures.max_error));
    if (figures.top1_agreement) row.push_back(task_text(figures));
    if (figures.sqnr && figures.agreement) row.push_back(also_equal_text(figures));
    row.push_back(caveat(figures));
    if (figures.worst_channel) {
      notes += printable(fmt::format("  The worst channel of {} is {}.",
                                     place_label(comparison.structure, {at}),
                                     worst_channel_text(figures))) +
               '\n';
    }
    for (std::size_t part = 0; part < figures.parts.size(); ++part) {
      rows.push_back({"  " + part_label(figures, part), headline(&figures.parts[part])});
    }
  }
  for (const std::string& caution : output_cautions(comparison.structure)) {
    notes += "  " + printable(caution) + '\n';
  }
  return table(rows, none) + (notes.empty() ? "" : '\n' + notes);
}

std::string pairs_text(const Comparison& comparison, std::size_t most_rows) {
  std::vector<Row> rows(1);
  for (const Column& column : pair_columns()) rows[0].emplace_back(column.name.title);
  std::vector<Row> caveats;
  std::vector<std::size_t> order =
      most_rows == none ? worst_first(comparison) : worst_pairs(comparison);
  const std::size_t hidden = std::erase_if(order, [&](std::size_t pair) {
    const Measurement* result = comparison.measurements.of_pair(pair).activation();
    return result != nullptr && result->is_unrecorded();
  });
  order.resize(std::min(order.size(), most_rows));
  for (const std::size_t index : order) {
    const PairRow source(comparison, index);
    const Pair& pair = source.pair;
    Row& row = rows.emplace_back();
    for (const Column& column : pair_columns()) row.push_back(column.text(source));
    if (source.figures.is_doubtful) {
      caveats.push_back({pair.name + ':', "doubtful match: " + doubt_text(source.figures)});
    }
    const Measurement* measurement = worst_result(source.figures);
    if (measurement != nullptr && !caveat(*measurement).empty()) {
      caveats.push_back({pair.name + ':', caveat(*measurement)});
    }
    if (const Measurement* weight = if_any(pair.weight); weight != nullptr && weight->problem) {
      caveats.push_back(
          {pair.name + ':', "its weight was not compared: " + problem_text(weight->problem)});
    }
  }
  if (!comparison.measurements.has_local()) {
    for (Row& row : rows) row.erase(row.begin() + local_column);
  }
  std::string text = table(rows, sqnr_column);
  if (hidden > 0) {
    text += "  The device does not show every pair, so only those with a figure are listed.\n";
  } else if (order.size() < comparison.pairs().size()) {
    text += fmt::format("  ... and {}; --all lists them.\n",
                        counted(comparison.pairs().size() - order.size(), "more pair"));
  }
  return caveats.empty() ? text : text + '\n' + table(caveats, none);
}

// The next step as a command line takes it; empty where there is nothing more to run.
std::string next_step_text(const Verdict& verdict) {
  switch (verdict.next) {
    case NextStep::Diagnose:
      return "Add --diagnose to find the cause.";
    case NextStep::TryFix:
      return fmt::format("Finding {} gives a measured fix.", verdict.finding.value_or(0) + 1);
    case NextStep::Repair:
      return "Run `twinlens repair` to write a better file.";
    case NextStep::FindRecipe:
      return "Add --target DB to search for layers to leave in float.";
    case NextStep::TryRecipe:
      return "Add --recipe FILE to save the recipe.";
    case NextStep::ExportReproducer:
      return "Add --reproducer FOLDER to write that stretch as a model of its own.";
    case NextStep::ShowChanges:
      return "Run `twinlens diff` to list the changes.";
    default:
      return {};
  }
}

std::string verdict_text(const Verdict& verdict) {
  std::vector<Row> rows;
  rows.reserve(verdict.figures.size());
  for (const KeyFigure& each : verdict.figures) {
    rows.push_back({std::string(each.name.title), each.value, each.note});
  }
  const std::string next = next_step_text(verdict);
  return fmt::format("{}.\n{}{}{}\n\n{}", printable(verdict.headline), printable(verdict.detail),
                     next.empty() ? "" : " ", next, table(rows, none));
}

std::string titled_table(const TaskTable& each) {
  std::string text =
      fmt::format("\n  {}\n{}", each.title, table(each.with_titles(), each.first_figure));
  for (const std::string& note : each.notes) text += fmt::format("  {}\n", printable(note));
  return text;
}

std::string task_tables_text(const Report& report, const Comparison& comparison,
                             std::size_t most_rows) {
  constexpr std::size_t most_examples = 5;
  std::string text;
  for (const TaskTable& each :
       task_tables(report, comparison, most_rows == none ? none : most_examples)) {
    text += titled_table(each);
  }
  return text;
}

std::string unmatched_text(const ModelInfo& model, const std::vector<std::size_t>& nodes, Side side,
                           std::size_t most) {
  if (nodes.empty()) return {};
  std::string text = fmt::format("\n  Only in the {} ({}):", side_name(side), nodes.size());
  for (std::size_t at = 0; at < std::min(nodes.size(), most); ++at) {
    text += (at == 0 ? " " : ", ") + printable(model.nodes[nodes[at]].name);
  }
  return text + (nodes.size() > most ? ", ...\n" : "\n");
}

std::string label(const ModelInfo& model) { return model.name.empty() ? model.path : model.name; }

std::string quantizers_text(const Comparison& comparison, std::size_t most_rows) {
  std::vector<std::size_t> order;
  for (std::size_t at = 0; at < comparison.model().quantizers.size(); ++at) {
    if (comparison.measurements.of_quantizer(at).noise || gain_of(comparison.diagnosis, at)) {
      order.push_back(at);
    }
  }
  if (order.empty()) return {};
  std::ranges::stable_sort(order, {}, [&](std::size_t at) {
    return std::pair(-gain_of(comparison.diagnosis, at).value_or(0),
                     sortable_db(if_any(comparison.measurements.of_quantizer(at).noise)));
  });
  order.resize(std::min(order.size(), most_rows));
  const std::vector<std::string> names =
      quantizer_names(comparison.model(), comparison.structure, Candidate);
  std::vector<Row> rows(order.size() + 1);
  for (const QuantizerColumn& column : quantizer_columns()) {
    Row cells;
    for (const std::size_t at : order) {
      cells.push_back(column.text({comparison.model(), comparison, at, names[at]}));
    }
    if (std::ranges::all_of(cells, &std::string::empty)) continue;
    rows[0].emplace_back(column.name.title);
    for (std::size_t at = 0; at < cells.size(); ++at) rows[at + 1].push_back(cells[at]);
  }
  return '\n' + table(rows, 2);
}

std::string diagnosis_text(const Report& report, const Comparison& comparison) {
  std::string text;
  for (const auto& [module, local] : comparison.measurements.modules) {
    text += fmt::format("\n  Local SQNR of {}: {}\n", printable(module),
                        local.sqnr ? sqnr_text(*local.sqnr) : printable(caveat(local)));
  }
  const std::vector<Finding>& findings = comparison.diagnosis.findings;
  const bool was_swept = comparison.diagnosis.sensitivity.samples > 0;
  if (was_swept || !findings.empty()) text += "\n  Findings\n";
  if (const std::string basis = sweep_text(report, comparison); !basis.empty()) {
    text += "  " + basis + '\n';
  }
  if (was_swept && findings.empty()) text += "  " + no_finding_text(comparison) + '\n';
  for (std::size_t at = 0; at < findings.size(); ++at) {
    text += fmt::format("  {}. {}\n     {}\n     {}\n", at + 1, finding_title(findings[at]),
                        printable(finding_message(findings[at], comparison.structure)),
                        printable(finding_remedy(findings[at], comparison.structure)));
  }
  if (const std::optional<Recipe>& recipe = comparison.diagnosis.recipe) {
    text += "\n  " + printable(recipe_summary(*recipe)) + '\n';
    for (const std::string& module : recipe_layers(*recipe)) {
      text += "    " + printable(module) + '\n';
    }
    std::vector<Row> rows{
        {recipe->eight_bit_modules.empty() ? "Float layers" : "Layers", "Weights", "Output SQNR"}};
    for (const Recipe::Point& point : recipe->curve) {
      rows.push_back({std::to_string(point.layers), megabytes_text(point.weight_bytes),
                      sqnr_text(point.output)});
      if (recipe->metric) {
        rows.back().push_back(metric_value_text(recipe->metric->kind, point.metric));
      }
    }
    if (recipe->metric) rows[0].emplace_back(metric_name(recipe->metric->kind).title);
    text += '\n' + table(rows, 0);
  }
  return text;
}

std::string side_by_side_text(const Report& report, std::size_t most_rows) {
  std::vector<Row> rows{{"Pair"}, {"Worst output"}};
  std::vector<std::size_t> order = worst_pairs(report.candidates[0]);
  order.resize(std::min(order.size(), most_rows));
  for (const std::size_t pair : order) rows.push_back({report.candidates[0].pairs()[pair].name});
  for (std::size_t other = 0; other < report.candidates.size(); ++other) {
    const std::vector<const Measurement*> results = same_results(report, 0, other);
    rows[0].push_back(column_name(report.candidates[other]));
    rows[1].push_back(headline(worst_output(report.candidates[other])));
    for (std::size_t at = 0; at < order.size(); ++at) {
      rows[at + 2].push_back(headline(results[order[at]]));
    }
  }
  std::vector<Row> figures{rows[0]};
  figures[0][0] = "Figure";
  for (CandidateRow& row : candidate_rows(report)) {
    row.cells.insert(row.cells.begin(), row.title);
    figures.push_back(std::move(row.cells));
  }
  return "\nAll candidates\n\n" + table(rows, 1) + '\n' + table(figures, 1);
}

Row tensor_row(const TensorInfo& tensor) {
  return {tensor.name, dtype_text(tensor), shape_text(tensor)};
}

}  // namespace

std::string comparison_text(const Report& report, std::size_t most_rows) {
  std::string text;
  for (const Comparison& comparison : report.candidates) {
    if (!text.empty()) text += '\n';
    text += verdict_text(verdict_of(report, comparison)) +
            task_tables_text(report, comparison, most_rows) + diagnosis_text(report, comparison) +
            '\n' +
            printable(fmt::format("{} against {}, on {}", label(comparison.model()),
                                  label(report.reference), samples_text(report))) +
            "\n\n" + outputs_text(comparison) + '\n' + pairs_text(comparison, most_rows) +
            unmatched_text(report.reference, comparison.structure.unmatched[Reference], Reference,
                           most_rows) +
            unmatched_text(comparison.model(), comparison.structure.unmatched[Candidate], Candidate,
                           most_rows) +
            quantizers_text(comparison, most_rows);
  }
  return report.candidates.size() > 1 ? text + side_by_side_text(report, most_rows) : text;
}

std::string repair_text(const Repair& repair) {
  std::string text = printable(repair_headline(repair)) + ".\n";
  for (const std::string& note : repair_notes(repair)) text += note + '\n';
  return text + titled_table(steps_table(repair));
}

std::string diff_text(const Report& report) {
  std::string text;
  for (const Comparison& comparison : report.candidates) {
    text += printable(verdict_of(report, comparison).headline) + ".\n" +
            printable("--- " + label(report.reference)) + '\n' +
            printable("+++ " + label(comparison.model())) + '\n';
    std::vector<Row> rows;
    for (const DiffLine& line : diff_lines(report.reference, comparison.structure)) {
      rows.push_back({std::string(status_name(line.status)), line.name, line.text});
    }
    const auto same = static_cast<std::size_t>(
        std::ranges::count(comparison.pairs(), DiffStatus::Same, &Pair::status));
    text += table(rows, none) + (rows.empty() ? "No difference" : counted(rows.size(), "change")) +
            fmt::format("; {} the same.\n", counted(same, "pair"));
  }
  return text;
}

std::string model_text(const ModelInfo& model) {
  std::vector<Row> inputs;
  std::vector<Row> outputs;
  std::map<Row, std::size_t> operators;
  for (const NodeInfo& node : model.nodes) {
    if (node.metatype == Metatype::Input) {
      inputs.push_back(tensor_row(node.results.at(0)));
    } else {
      ++operators[{std::string(metatype_name(node.metatype)), node.op}];
    }
  }
  outputs.reserve(model.outputs.size());
  for (const PortInfo& output : model.outputs) {
    outputs.push_back(output.node == none
                          ? Row{"(a constant)"}
                          : tensor_row(model.nodes[output.node].results.at(output.result)));
  }
  std::vector<Row> counts;
  counts.reserve(operators.size());
  for (const auto& [row, count] : operators) {
    counts.push_back({row[0], row[1], std::to_string(count)});
  }
  return fmt::format("{}\n  {}\n  {}, {}, {} of weights\n\nInputs\n{}\nOutputs\n{}\nOperators\n{}",
                     printable(model.path), printable(model.format),
                     counted(model.nodes.size() - inputs.size(), "operator"),
                     counted(model.quantizers.size(), "quantizer"),
                     megabytes_text(model.weight_bytes), table(inputs, none), table(outputs, none),
                     table(counts, 2));
}

}  // namespace twinlens
