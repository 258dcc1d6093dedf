#include "core/text/quantizer_table.h"

#include <fmt/format.h>

#include <array>

#include "core/base/enum_names.h"
#include "core/diagnose/sensitivity.h"
#include "core/text/finding_text.h"
#include "core/text/metric_text.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

using Number = std::optional<double>;

std::string share_text(Number share) { return share ? percent_text(*share) : ""; }

std::string type_text(QuantizerRow row) {
  const QuantizerInfo& quantizer = row.info();
  std::string text = dtype_text(quantizer);
  if (quantizer.granularity != Granularity::Unknown) {
    text += fmt::format(" per {}", enum_name(quantizer.granularity));
  }
  return quantizer.is_dynamic ? text + ", dynamic" : text;
}

std::string levels_text(QuantizerRow row) {
  const std::optional<std::uint64_t>& used = row.figures().levels_used;
  const std::optional<std::uint64_t>& all = row.info().levels;
  return used ? std::to_string(*used) + (all ? " of " + std::to_string(*all) : "") : "";
}

// Those that were not bypassed follow the others, by their estimates.
Number negated_gain(QuantizerRow row) {
  constexpr double after_any_gain = 1000;
  const Number gain = gain_of(row.comparison.diagnosis, row.index);
  const Number share = row.effect().estimated_share;
  return gain || !share ? negated(gain) : Number(after_any_gain - *share);
}

std::string estimate_text(QuantizerRow row) {
  const Number share = row.effect().estimated_share;
  if (!share) return {};
  return *share < 0.005 ? "under 1%" : fmt::format("about {:.0f}%", 100 * *share);
}

// All figures in a row are of the output that gains most.
OutputPlace output_of(QuantizerRow row) {
  const std::vector<Gain> gains = gains_of(row.comparison.diagnosis, row.index);
  return gains.empty() ? OutputPlace() : gains[0].place;
}

template <OutputFigures QuantizerEffect::* Run>
Number output_db(QuantizerRow row) {
  const std::optional<Sqnr> sqnr = sqnr_at(row.effect().*Run, output_of(row));
  return sqnr ? Number(sortable_db(*sqnr)) : std::nullopt;
}

template <OutputFigures QuantizerEffect::* Run>
std::string output_text(QuantizerRow row) {
  const OutputPlace output = output_of(row);
  const std::optional<Sqnr> sqnr = sqnr_at(row.effect().*Run, output);
  if (!sqnr) return {};
  const Structure& structure = row.comparison.structure;
  if (structure.outputs.size() == 1 && !output.part) return sqnr_text(*sqnr);
  return fmt::format("{} (output {}{})", sqnr_text(*sqnr), output.output,
                     output.part ? fmt::format(", part {}", *output.part) : "");
}

// The objective's metric with the quantizer's group bypassed.
Number metric_without(QuantizerRow row) {
  const std::vector<Gain> gains = gains_of(row.comparison.diagnosis, row.index);
  return gains.empty() ? std::nullopt : gains[0].metric_without;
}

std::string metric_without_text(QuantizerRow row) {
  const std::optional<MetricKind> kind = row.comparison.diagnosis.origin.objective.metric;
  return kind && metric_without(row) ? metric_value_text(*kind, metric_without(row)) : "";
}

Number metric_rank(QuantizerRow row) {
  const std::optional<MetricKind> kind = row.comparison.diagnosis.origin.objective.metric;
  return kind && is_higher_better(*kind) ? negated(metric_without(row)) : metric_without(row);
}

constexpr auto quantizer_column_table = std::to_array<QuantizerColumn>({
    {{"Quantizer", "The layer, and which of its tensors is rounded."},
     [](QuantizerRow row) { return std::string(row.name); }},
    {{"Type", "The integer type, and which part of the tensor has its own scale."}, type_text},
    {{"Gain",
      "How much the SQNR of an output rises when this quantizer, and those that share its scale, "
      "are bypassed. If the diagnosis goes by a metric of classes or tokens, it is how much the KL "
      "divergence falls."},
     [](QuantizerRow row) { return drop_text(gain_of(row.comparison.diagnosis, row.index)); },
     negated_gain},
    {{"Finding",
      "The finding that blames this quantizer. With \"no fault found\", bypassing it helps, but it "
      "adds little noise itself, so the gain may be chance."},
     [](QuantizerRow row) { return finding_label(row.comparison, row.index); }},
    {{"Estimated share",
      "How much of the outputs' noise comes from this quantizer, as estimated from gradients. It "
      "is not measured, and only chooses which quantizers to bypass."},
     estimate_text,
     [](QuantizerRow row) { return negated(row.effect().estimated_share); }},
    {{"Own SQNR", "What comes out of the quantizer, compared with what goes in. Higher is better."},
     [](QuantizerRow row) { return headline(if_any(row.figures().noise)); },
     [](QuantizerRow row) { return sortable_db(if_any(row.figures().noise)); }},
    {{"Clipped", "The share of values outside the quantizer's range."},
     [](QuantizerRow row) { return share_text(row.figures().clipped_share); },
     [](QuantizerRow row) { return negated(row.figures().clipped_share); }},
    {{"Clipping noise",
      "The share of the quantizer's noise that comes from clipping. The rest comes from rounding."},
     [](QuantizerRow row) { return share_text(row.figures().clipping_share); },
     [](QuantizerRow row) { return negated(row.figures().clipping_share); }},
    {{"Levels used",
      "How many of the quantizer's integer values occur. Few levels mean coarse rounding."},
     levels_text,
     [](QuantizerRow row) { return Number(row.figures().levels_used); }},
    {{"Output without", "The output's SQNR with only this quantizer bypassed."},
     output_text<&QuantizerEffect::without>,
     [](QuantizerRow row) { return negated(output_db<&QuantizerEffect::without>(row)); }},
    {{"Metric without",
      "The diagnosis's metric with this quantizer, and those that share its scale, bypassed."},
     metric_without_text,
     metric_rank},
    {{"Output alone", "The output's SQNR with every other quantizer bypassed."},
     output_text<&QuantizerEffect::alone>,
     output_db<&QuantizerEffect::alone>},
    {{"Scale", "The step between two neighbouring levels."},
     [](QuantizerRow row) {
       const std::optional<Grid>& grid = row.info().grid;
       return grid ? fmt::format("{:.4g}", grid->scale) : "";
     }},
    {{"Zero point", "The level that stands for zero."},
     [](QuantizerRow row) {
       const std::optional<Grid>& grid = row.info().grid;
       return grid ? fmt::format("{}", grid->zero_point) : "";
     }},
});
static_assert(quantizer_column_table[gain_column].rank == negated_gain);

}  // namespace

std::span<const QuantizerColumn> quantizer_columns() { return quantizer_column_table; }

}  // namespace twinlens
