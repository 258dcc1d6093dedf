#include "core/report/quantizer_table.h"

#include <fmt/format.h>
#include <array>
#include "core/report/findings.h"
#include "core/report/wording.h"

namespace twinlens {
namespace {

using Number = std::optional<double>;
using Of = const Comparison&;
using Row = const QuantizerInfo&;

Number rank_of(const std::optional<Sqnr>& sqnr) {
  return sqnr ? Number(standing(*sqnr)) : std::nullopt;
}
std::string text_of(const std::optional<Sqnr>& sqnr) { return sqnr ? sqnr_text(*sqnr) : ""; }
std::string share_text(Number share) { return share ? percent_text(*share) : ""; }

std::string type_text(Of /*comparison*/, Row quantizer) {
  return (quantizer.dtype.empty() ? "fake" : quantizer.dtype) +
         (quantizer.granularity.empty() ? "" : " per " + quantizer.granularity) +
         (quantizer.is_dynamic ? ", dynamic" : "");
}

std::string levels_text(Of /*comparison*/, Row quantizer) {
  if (!quantizer.figures.levels_used) return {};
  return std::to_string(*quantizer.figures.levels_used) +
         (quantizer.levels ? " of " + std::to_string(*quantizer.levels) : "");
}

constexpr auto columns = std::to_array<QuantizerColumn>({
    {"Quantizer", "Its rounding node, or the operator whose weight it is",
     [](Of, Row q) { return q.name; }},
    {"Type", "The type of its levels, and what has a scale of its own", type_text},
    {"Gain", "What the first output gains with it bypassed, with those that share its scale",
     [](Of c, Row q) { return drop_text(gain_of(c, q)); },
     [](Of c, Row q) { return negated(gain_of(c, q)); }},
    {"Verdict", "Its finding. One that is sound itself gets none while the output is above 20 dB",
     verdict_on},
    {"Own SQNR", "What comes out of it, against what goes in",
     [](Of, Row q) { return headline(if_any(q.figures.noise)); },
     [](Of, Row q) { return standing(if_any(q.figures.noise)); }},
    {"Clipped", "The share of values beyond its range",
     [](Of, Row q) { return share_text(q.figures.clipped_share); },
     [](Of, Row q) { return negated(q.figures.clipped_share); }},
    {"Clipping noise", "The share of its noise that is clipping; the rest is rounding",
     [](Of, Row q) { return share_text(q.figures.clipping_share); },
     [](Of, Row q) { return negated(q.figures.clipping_share); }},
    {"Levels used", "How many of its levels occur", levels_text,
     [](Of, Row q) { return Number(q.figures.levels_used); }},
    {"Output without", "The first output with it alone bypassed",
     [](Of, Row q) { return text_of(q.output_without); },
     [](Of, Row q) { return negated(rank_of(q.output_without)); }},
    {"Output alone", "The first output with it alone active",
     [](Of, Row q) { return text_of(q.output_alone); },
     [](Of, Row q) { return rank_of(q.output_alone); }},
    {"Scale", "The step between two levels",
     [](Of, Row q) { return q.range ? fmt::format("{:.4g}", q.range->scale) : ""; }},
    {"Zero point", "The level that stands for zero",
     [](Of, Row q) { return q.range ? fmt::format("{}", q.range->zero_point) : ""; }},
});
static_assert(columns[gain_column].title == "Gain");

}  // namespace
std::span<const QuantizerColumn> quantizer_columns() { return columns; }
}  // namespace twinlens
