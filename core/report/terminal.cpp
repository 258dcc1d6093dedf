#include "core/report/terminal.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/base/printable.h"
#include "core/report/figures.h"
#include "core/report/pair_table.h"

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
    const Measurement* measurement = worst_result(pair);
    if (measurement != nullptr && !caveat(*measurement).empty()) {
      caveats.push_back({pair.name + ':', caveat(*measurement)});
    }
  }
  std::string text = table(rows, sqnr_column);
  if (order.size() < comparison.pairs.size()) {
    text += fmt::format("  ... and {}; --all lists them.\n",
                        counted(comparison.pairs.size() - order.size(), "more pair"));
  }
  return caveats.empty() ? text : text + '\n' + table(caveats, none);
}

std::string drop_summary(const Comparison& comparison) {
  const std::size_t index = steepest_drop(comparison);
  if (index == none) return {};
  const Pair* steepest = &comparison.pairs[index];
  return fmt::format("\n  The SQNR drops most at {}: by {}, to {}.\n", printable(steepest->name),
                     drop_text(steepest->drop_db), headline(worst_result(*steepest)));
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

Row tensor_row(const TensorInfo& tensor) { return {tensor.name, tensor.dtype, tensor.shape}; }

}  // namespace

std::string comparison_text(const Report& report, std::size_t most_rows) {
  std::string text;
  for (const Comparison& comparison : report.candidates) {
    if (!text.empty()) text += '\n';
    text += printable(fmt::format("{} against {}, on {}", comparison.model.path,
                                  report.reference.path, samples_text(report)));
    text +=
        "\n\n" + outputs_text(comparison) + '\n' + pairs_text(comparison, most_rows) +
        drop_summary(comparison) +
        unmatched_text(report.reference, comparison.unmatched[Reference], Reference, most_rows) +
        unmatched_text(comparison.model, comparison.unmatched[Candidate], Candidate, most_rows);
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
  return fmt::format(
      "{}\n  {}\n  {}, {}, {:.2f} MB of weights\n\nInputs\n{}\nOutputs\n{}\nOperators\n{}",
      printable(model.path), printable(model.format),
      counted(model.nodes.size() - inputs.size(), "operator"),
      counted(model.quantizers.size(), "activation quantizer"),
      static_cast<double>(model.weight_bytes) / 1e6, table(inputs, none), table(outputs, none),
      table(counts, 2));
}

}  // namespace twinlens
