#include "core/report/terminal.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/base/printable.h"
#include "core/report/differences.h"
#include "core/report/evidence.h"
#include "core/report/findings.h"
#include "core/report/pair_table.h"
#include "core/report/quantizer_table.h"
#include "core/report/recipe_text.h"
#include "core/report/wording.h"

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
  for (const Result& output : comparison.outputs) {
    if (!output.measurement) continue;
    const Measurement& figures = *output.measurement;
    rows.push_back({fmt::format("Output {}", rows.size()), headline(&figures)});
    if (figures.cosine) rows.back().push_back("cosine " + cosine_text(figures.cosine));
    if (figures.max_error) rows.back().push_back("max error " + error_text(figures.max_error));
    if (figures.top1_agreement) rows.back().push_back(task_text(figures));
    rows.back().push_back(caveat(figures));
  }
  return table(rows, none);
}

std::string pairs_text(const Comparison& comparison, std::size_t most_rows) {
  std::vector<Row> rows(1);
  for (const Column& column : pair_columns()) rows[0].emplace_back(column.title);
  std::vector<Row> caveats;
  std::vector<std::size_t> order = worst_first(comparison);
  order.resize(std::min(order.size(), most_rows));
  for (const std::size_t index : order) {
    const Pair& pair = comparison.pairs[index];
    Row& row = rows.emplace_back();
    for (const Column& column : pair_columns()) row.push_back(column.text(pair));
    if (!pair.doubt.empty()) caveats.push_back({pair.name + ':', "doubtful match: " + pair.doubt});
    const Measurement* measurement = worst_result(pair);
    if (measurement != nullptr && !caveat(*measurement).empty()) {
      caveats.push_back({pair.name + ':', caveat(*measurement)});
    }
  }
  if (!has_local(comparison)) {
    for (Row& row : rows) row.erase(row.begin() + local_column);
  }
  std::string text = table(rows, sqnr_column);
  if (order.size() < comparison.pairs.size()) {
    text += fmt::format("  ... and {}; --all lists them.\n",
                        counted(comparison.pairs.size() - order.size(), "more pair"));
  }
  return caveats.empty() ? text : text + '\n' + table(caveats, none);
}

std::string drop_summary(const Comparison& comparison) {
  std::string text;
  const std::size_t parting = sharp_parting(comparison);
  if (parting != none) {
    const Pair& pair = comparison.pairs[parting];
    text += fmt::format("\n  The models first differ at {}, with {}.\n", printable(pair.name),
                        headline(worst_result(pair)));
  }
  if (const std::size_t index = steepest_drop(comparison); index != none && index != parting) {
    const Pair& pair = comparison.pairs[index];
    text += fmt::format("{} SQNR drops most at {}: by {}, to {}.\n",
                        parting == none ? "\n  The" : "  After that, the", printable(pair.name),
                        drop_text(pair.drop_db), headline(worst_result(pair)));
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
  std::vector<const QuantizerInfo*> order;
  for (const QuantizerInfo& quantizer : comparison.model.quantizers) {
    if (quantizer.figures.noise || quantizer.output_without) order.push_back(&quantizer);
  }
  if (order.empty()) return {};
  std::ranges::stable_sort(order, {}, [&](const QuantizerInfo* each) {
    return std::pair(-gain_of(comparison, *each).value_or(0),
                     standing(if_any(each->figures.noise)));
  });
  order.resize(std::min(order.size(), most_rows));
  std::vector<Row> rows(1);
  for (const QuantizerColumn& column : quantizer_columns()) {
    if (std::ranges::all_of(order, [&](const QuantizerInfo* each) {
          return column.text(comparison, *each).empty();
        })) {
      continue;
    }
    rows.resize(order.size() + 1);
    rows[0].emplace_back(column.title);
    for (std::size_t at = 0; at < order.size(); ++at) {
      rows[at + 1].push_back(column.text(comparison, *order[at]));
    }
  }
  return '\n' + table(rows, 2);
}

std::string diagnosis_text(const Report& report, const Comparison& comparison) {
  std::string text;
  for (const ModuleFigure& module : comparison.modules) {
    text += fmt::format("\n  Local SQNR of {}: {}\n", printable(module.module),
                        module.local ? sqnr_text(*module.local) : printable(module.problem));
  }
  if (comparison.sensitivity_samples > 0 || !comparison.findings.empty()) text += "\n  Findings\n";
  if (const std::string basis = sweep_text(report, comparison); !basis.empty()) {
    text += "  " + basis + '\n';
  }
  if (comparison.sensitivity_samples > 0 && comparison.findings.empty()) {
    text += "  " + no_finding_text(comparison) + '\n';
  }
  for (std::size_t at = 0; at < comparison.findings.size(); ++at) {
    text += fmt::format("  {}. {}\n     {}\n", at + 1, printable(comparison.findings[at].message),
                        printable(comparison.findings[at].remedy));
  }
  if (const std::optional<Recipe>& recipe = comparison.recipe) {
    text += "\n  " + printable(recipe_summary(*recipe)) + '\n';
    for (const std::string& module : recipe->float_modules) {
      text += "    " + printable(module) + '\n';
    }
    std::vector<Row> rows{{"Float layers", "Weights", "Output SQNR"}};
    for (const Recipe::Point& point : recipe->curve) {
      rows.push_back({std::to_string(point.layers), megabytes_text(point.weight_bytes),
                      sqnr_text(point.output)});
    }
    text += '\n' + table(rows, 0);
  }
  return text;
}

std::string side_by_side_text(const Report& report, std::size_t most_rows) {
  std::vector<Row> rows{{"Pair"}, {"Worst output"}};
  std::vector<std::size_t> order = worst_first(report.candidates[0]);
  order.resize(std::min(order.size(), most_rows));
  for (const std::size_t pair : order) rows.push_back({report.candidates[0].pairs[pair].name});
  for (std::size_t other = 0; other < report.candidates.size(); ++other) {
    const std::vector<const Pair*> pairs = same_pairs(report, 0, other);
    rows[0].push_back(column_name(report.candidates[other]));
    rows[1].push_back(headline(worst_result(report.candidates[other].outputs)));
    for (std::size_t at = 0; at < order.size(); ++at) {
      rows[at + 2].push_back(pairs[order[at]] != nullptr ? headline(worst_result(*pairs[order[at]]))
                                                         : "");
    }
  }
  return "\nAll candidates\n\n" + table(rows, 1);
}

Row tensor_row(const TensorInfo& tensor) { return {tensor.name, tensor.dtype, tensor.shape}; }

}  // namespace

std::string comparison_text(const Report& report, std::size_t most_rows) {
  std::string text;
  for (const Comparison& comparison : report.candidates) {
    if (!text.empty()) text += '\n';
    text += printable(fmt::format("{} against {}, on {}", label(comparison.model),
                                  label(report.reference), samples_text(report))) +
            '\n';
    if (!comparison.hypothesis.empty()) {
      text += "Hypothetical figures: " + printable(hypothesis_text(comparison.hypothesis)) + '\n';
    }
    if (comparison.unrelated) text += fmt::format("\n  {}\n", unrelated_text);
    text +=
        '\n' + outputs_text(comparison) + '\n' + pairs_text(comparison, most_rows) +
        drop_summary(comparison) +
        unmatched_text(report.reference, comparison.unmatched[Reference], Reference, most_rows) +
        unmatched_text(comparison.model, comparison.unmatched[Candidate], Candidate, most_rows) +
        quantizers_text(comparison, most_rows) + diagnosis_text(report, comparison);
  }
  return report.candidates.size() > 1 ? text + side_by_side_text(report, most_rows) : text;
}

std::string diff_text(const Report& report) {
  std::string text;
  for (const Comparison& comparison : report.candidates) {
    text += printable("--- " + label(report.reference)) + '\n' +
            printable("+++ " + label(comparison.model)) + '\n';
    if (comparison.unrelated) text += fmt::format("\n  {}\n\n", unrelated_text);
    std::vector<Row> rows;
    for (const ChangeLine& line : change_lines(report.reference, comparison)) {
      rows.push_back({std::string(change_name(line.change)), line.name, line.text});
    }
    const auto same =
        static_cast<std::size_t>(std::ranges::count(comparison.pairs, Change::Same, &Pair::change));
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
    if (node.metatype == "input") {
      inputs.push_back(tensor_row(node.results.at(0)));
    } else {
      ++operators[{node.metatype, node.op}];
    }
  }
  outputs.reserve(model.outputs.size());
  for (const PortInfo& output : model.outputs) {
    outputs.push_back(output.node == none
                          ? Row{"(a stored tensor)"}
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
