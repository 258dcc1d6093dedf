#include "core/text/key_figures.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>

#include <utility>
#include "core/base/printable.h"
#include "core/text/deployment_text.h"
#include "core/text/metric_text.h"
#include "core/text/output_text.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

// "36 of 37 layers quantized"; empty if no weight is quantized.
std::string quantized_layers_text(const ModelInfo& model) {
  if (model.quantizers.empty()) return {};
  std::vector<bool> is_quantized(model.nodes.size());
  for (const QuantizerInfo& quantizer : model.quantizers) {
    if (quantizer.is_weight()) is_quantized[quantizer.nodes[0]] = true;
  }
  constexpr std::array layer_kinds{Metatype::Convolution, Metatype::Linear, Metatype::Matmul,
                                   Metatype::Embedding, Metatype::Recurrent};
  std::size_t layers = 0;
  for (std::size_t at = 0; at < model.nodes.size(); ++at) {
    const NodeInfo& node = model.nodes[at];
    if (is_quantized[at] ||
        (!node.weights.empty() && std::ranges::count(layer_kinds, node.metatype) > 0)) {
      ++layers;
    }
  }
  const auto quantized = std::ranges::count(is_quantized, true);
  return quantized == 0 ? ""
                        : fmt::format("{} of {} quantized", quantized, counted(layers, "layer"));
}

KeyFigure size_figure(const ModelInfo& reference, const ModelInfo& model) {
  const std::string before = megabytes_text(reference.weight_bytes);
  const std::string after = megabytes_text(model.weight_bytes);
  return {
      figure::weights,
      before == after ? after : fmt::format("{} → {}", before.substr(0, before.find(' ')), after),
      quantized_layers_text(model)};
}

std::optional<KeyFigure> deployment_figure(const Comparison& comparison) {
  const Measurements& measurements = comparison.measurements;
  if (const std::optional<DeviceCheck>& check = measurements.device) {
    return KeyFigure{
        figure::follows,
        fmt::format("{} of {}", std::ranges::count(check->stretches, true, &Stretch::follows),
                    check->stretches.size()),
        check->tensors.empty() ? "checked tensors" : "recorded tensors"};
  }
  const auto largest = std::ranges::max_element(
      measurements.pairs, {},
      [](const PairMeasurements& pair) { return pair.headroom.value_or(Headroom()).peak; });
  if (largest == measurements.pairs.end() || !largest->headroom) return std::nullopt;
  return KeyFigure{figure::headroom, headroom_text(largest->headroom.value_or(Headroom())),
                   "of the largest tensor"};
}

// "worst of 2 outputs", or for a single output how many samples it was measured on.
std::string worst_output_note(const Report& report, const Comparison& comparison,
                              const Measurement& worst) {
  if (!worst.source.empty()) return "worst part of an output";
  if (report.example) return fmt::format("on example {}", *report.example);
  const std::size_t outputs = comparison.measurements.outputs.size();
  if (outputs > 1) return fmt::format("worst of {} outputs", outputs);
  if (report.source.is_example()) return "on the example inputs";
  return "on " +
         counted(report.samples, report.source.random_count > 0 ? "random sample" : "sample");
}

KeyFigure metric_figure(const Metric& metric) {
  const std::string interval = metric_interval_text(metric);
  std::string note = interval.empty() ? "on " + counted(metric.examples, "example") : interval;
  if (metric.has_ground_truth && metric.change) {
    note = fmt::format("{} ({})", metric_change_text(metric), note);
  }
  return {metric_name(metric.kind), metric_values_text(metric), note};
}

// A row for each metric that has ground truth, or that the figures of outputs do not repeat.
void add_metric_rows(const Report& report, std::vector<CandidateRow>& rows) {
  for (std::size_t at = 0; at < report.candidates.size(); ++at) {
    const Comparison& comparison = report.candidates[at];
    for (const Metric& metric : comparison.measurements.metrics) {
      if (metric.kind == MetricKind::Top1Agreement || metric.kind == MetricKind::KlDivergence) {
        continue;
      }
      const std::string title = metric_title(metric, comparison.structure);
      auto row = std::ranges::find(rows, title, &CandidateRow::title);
      if (row == rows.end()) {
        row = rows.insert(row, {title, metric_name(metric.kind).help,
                                std::vector<std::string>(report.candidates.size())});
      }
      row->cells[at] = metric_values_text(metric);
    }
  }
}

// How a figure of one output is read and spelled.
struct OutputFigureText {
  FigureName name;
  std::string (*text)(const Measurement&);
};

std::string top1_text(const Measurement& output) {
  return output.top1_agreement ? percent_text(*output.top1_agreement) : "";
}

constexpr auto output_figures = std::to_array<OutputFigureText>({
    {figure::agreement, [](const Measurement& output) { return agreement_text(output); }},
    {figure::top1, top1_text},
    {figure::kl, [](const Measurement& output) { return error_text(output.kl_divergence); }},
    {figure::cosine, [](const Measurement& output) { return cosine_text(output.cosine); }},
    {figure::mse, [](const Measurement& output) { return error_text(output.mean_squared_error); }},
    {figure::max_error, [](const Measurement& output) { return error_text(output.max_error); }},
});

// The first metric that needs no labels, unless an output's logits agree less than that shows.
std::optional<KeyFigure> label_free_figure(const Measurements& measurements) {
  const std::vector<Measurement>& outputs = measurements.outputs;
  const auto logits = std::ranges::min_element(
      outputs, {}, [](const Measurement& output) { return output.top1_agreement.value_or(2); });
  const auto metric = std::ranges::find(measurements.metrics, false, &Metric::has_ground_truth);
  const bool has_logits = logits != outputs.end() && logits->top1_agreement;
  if (metric != measurements.metrics.end() &&
      (!has_logits || std::cmp_equal(metric->output, logits - outputs.begin()))) {
    return KeyFigure{
        metric_name(metric->kind), metric_values_text(*metric),
        metric->kind == MetricKind::Top1Agreement
            ? "of " + counted(metric->positions.value_or(metric->examples), "prediction")
            : "on " + counted(metric->examples, "example")};
  }
  if (!has_logits) return std::nullopt;
  const std::uint64_t rows = logits->sums.value_or(ErrorSums()).rows;
  return KeyFigure{figure::top1, top1_text(*logits),
                   rows > 0 ? "of " + counted(rows, "prediction") : ""};
}

// Adds the rows of one output, or only the SQNR of one of its parts.
void add_output_rows(const Report& report, const OutputPlace& place,
                     std::vector<CandidateRow>& rows) {
  const Structure& structure = report.candidates[0].structure;
  const std::string of =
      structure.outputs.size() > 1 || place.part ? " of " + place_label(structure, place) : "";
  CandidateRow sqnrs{std::string(figure::sqnr.title) + of, figure::sqnr.help};
  for (const Comparison& comparison : report.candidates) {
    const Measurement* output = comparison.measurements.of_output(place.output);
    if (output != nullptr && place.part) {
      output = *place.part < output->parts.size() ? &output->parts[*place.part] : nullptr;
    }
    sqnrs.measurements.push_back(output);
    const bool is_discrete = output != nullptr && output->is_discrete();
    sqnrs.cells.push_back(is_discrete ? "" : headline(output));
  }
  rows.push_back(sqnrs);
  if (place.part) return;
  for (const auto& [name, text] : output_figures) {
    CandidateRow& row = rows.emplace_back(std::string(name.title) + of, name.help);
    for (const Measurement* output : sqnrs.measurements) {
      row.cells.push_back(output != nullptr ? text(*output) : "");
    }
  }
}

}  // namespace

const Metric* leading_metric(const Report& report, const Comparison& comparison) {
  const std::vector<Metric>& metrics = comparison.measurements.metrics;
  const auto found = std::ranges::find_if(metrics, [&](const Metric& metric) {
    return !metric.is_near_guessing &&
           (metric.has_ground_truth || !report.source.metrics.chosen.empty());
  });
  return found == metrics.end() ? nullptr : &*found;
}

std::vector<KeyFigure> key_figures(const Report& report, const Comparison& comparison) {
  if (report.candidates.empty()) return {size_figure(report.reference, report.reference)};
  std::vector<KeyFigure> figures;
  const Metric* leading = leading_metric(report, comparison);
  if (leading != nullptr) figures.push_back(metric_figure(*leading));
  if (const Measurement* worst = worst_output(comparison)) {
    figures.push_back({worst->is_discrete() ? figure::agreement : figure::output_sqnr,
                       headline(worst), worst_output_note(report, comparison, *worst)});
  }
  if (leading == nullptr && !report.example) {
    if (std::optional<KeyFigure> other = label_free_figure(comparison.measurements)) {
      figures.push_back(std::move(*other));
    }
  }
  if (std::optional<KeyFigure> own = deployment_figure(comparison)) {
    figures.push_back(std::move(*own));
    return figures;
  }
  figures.push_back(size_figure(report.reference, comparison.model()));
  if (comparison.is_what_if()) figures.back().note = "without the what-if";
  return figures;
}

std::vector<CandidateRow> candidate_rows(const Report& report) {
  std::vector<std::size_t> part_counts;  // By output.
  CandidateRow sizes{std::string(figure::weights.title), figure::weights.help};
  for (const Comparison& comparison : report.candidates) {
    const std::vector<Measurement>& outputs = comparison.measurements.outputs;
    part_counts.resize(std::max(part_counts.size(), outputs.size()));
    for (std::size_t at = 0; at < outputs.size(); ++at) {
      part_counts[at] = std::max(part_counts[at], outputs[at].parts.size());
    }
    sizes.cells.push_back(megabytes_text(comparison.model().weight_bytes) +
                          (comparison.is_what_if() ? " without the what-if" : ""));
  }
  std::vector<CandidateRow> rows;
  add_metric_rows(report, rows);
  for (std::size_t output = 0; output < part_counts.size(); ++output) {
    add_output_rows(report, {output}, rows);
    for (std::size_t part = 0; part < part_counts[output]; ++part) {
      add_output_rows(report, {output, part}, rows);
    }
  }
  rows.push_back(std::move(sizes));
  std::erase_if(rows, [](const CandidateRow& row) {
    return std::ranges::all_of(row.cells, &std::string::empty);
  });
  return rows;
}

}  // namespace twinlens
