#include "core/diagram/colouring.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include "core/base/enum_names.h"
#include "core/text/difference_text.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

using Number = std::optional<double>;
using LegendEntry = Colouring::LegendEntry;
using Needs = ColourMode::Needs;

constexpr double infinity = std::numeric_limits<double>::infinity();

constexpr auto modes = std::to_array<ColourMode>({
    {ColourBy::Metatype, "Metatype"},
    {ColourBy::Sqnr, "SQNR", Needs::Run},
    {ColourBy::Local, "Local SQNR", Needs::Local},
    {ColourBy::Drop, "SQNR drop", Needs::Run},
    {ColourBy::Weight, "Weight SQNR", Needs::Weights},
    {ColourBy::Cosine, "Cosine", Needs::Run},
    {ColourBy::Mse, "Mean squared error", Needs::Run},
    {ColourBy::MaxError, "Maximum error", Needs::Run},
    {ColourBy::Dtype, "Data type"},
    {ColourBy::Change, "Change"},
});

std::string_view grade_tone(Grade grade) {
  switch (grade) {
    case Grade::Bad:
      return "bad";
    case Grade::Doubtful:
      return "doubtful";
    case Grade::Fair:
      return "fair";
    case Grade::Good:
      return "good";
    case Grade::Exact:
      return "exact";
    case Grade::None:
      break;
  }
  return "none";
}

// The order in which the legend lists the grades. A group takes the earliest grade among its
// blocks.
constexpr std::array legend_grades{Grade::Bad,  Grade::Doubtful, Grade::Fair,
                                   Grade::Good, Grade::Exact,    Grade::None};

std::size_t legend_position(Grade grade) {
  return static_cast<std::size_t>(std::ranges::find(legend_grades, grade) - legend_grades.begin());
}

// Grades a measured value. The three limits, from the worst to the best, separate the grades `Bad`,
// `Doubtful`, `Fair` and `Good`.
struct Scale {
  std::array<double, 3> limits;
  bool higher_is_better;
  const char* unit;

  Grade grade(Number value, bool exact) const {
    if (!value) return Grade::None;
    if (exact) return Grade::Exact;
    constexpr std::array by_limits_met{Grade::Bad, Grade::Doubtful, Grade::Fair, Grade::Good};
    const auto is_met = [&](double limit) {
      return higher_is_better ? *value >= limit : *value < limit;
    };
    return by_limits_met.at(static_cast<std::size_t>(std::ranges::count_if(limits, is_met)));
  }

  std::string label(Grade grade) const {
    const auto under = [&](double limit) { return fmt::format("under {:g}{}", limit, unit); };
    const auto over = [&](double limit) { return fmt::format("{:g}{} or more", limit, unit); };
    const auto between = [&](double a, double b) {
      return fmt::format("{:g} to {:g}{}", std::min(a, b), std::max(a, b), unit);
    };
    const auto [worst, middle, best] = limits;
    switch (grade) {
      case Grade::Bad:
        return higher_is_better ? under(worst) : over(worst);
      case Grade::Doubtful:
        return between(worst, middle);
      case Grade::Fair:
        return between(middle, best);
      case Grade::Good:
        return higher_is_better ? over(best) : under(best);
      case Grade::Exact:
        return "exact";
      case Grade::None:
        break;
    }
    return "no figure";
  }

  std::vector<LegendEntry> legend() const {
    std::vector<LegendEntry> entries;
    entries.reserve(legend_grades.size());
    for (const Grade each : legend_grades) {
      // The four ranges are listed even if no block is in them, so that the scale has no gaps.
      const bool is_range = each != Grade::Exact && each != Grade::None;
      entries.push_back(
          {.label = label(each), .tone = std::string(grade_tone(each)), .is_used = is_range});
    }
    return entries;
  }
};

Scale sqnr_scale(const Bands& bands) {
  return {{bands.bad, bands.doubtful, bands.doubtful + 10}, true, " dB"};
}

// Returns the value that a block is coloured by, if the block has one.
using BlockValue = std::function<Number(std::size_t block)>;

// An absolute error has no natural scale, so the limits are the three powers of ten at and below
// the model's largest error.
Scale decades_scale(const Outline& outline, const BlockValue& value_of) {
  double largest = 0;
  for (std::size_t at = 0; at < outline.blocks.size(); ++at) {
    largest = std::max(largest, value_of(at).value_or(0));
  }
  const double top = largest > 0 ? std::pow(10, std::floor(std::log10(largest))) : 1;
  return {{top, top / 10, top / 100}, false, ""};
}

// The scale and the values of a colour mode that shows a measurement.
std::pair<Scale, BlockValue> scale_of(const Outline& outline, ColourBy key, const Bands& bands) {
  const auto field = [&outline](Number Measurement::* member) -> BlockValue {
    return [&outline, member](std::size_t block) {
      const Measurement* measurement = outline.measurement(block);
      return measurement != nullptr ? measurement->*member : std::nullopt;
    };
  };
  if (key == ColourBy::Cosine) return {{{0.9, 0.99, 0.999}, true, ""}, field(&Measurement::cosine)};
  if (key == ColourBy::Mse || key == ColourBy::MaxError) {
    const BlockValue error =
        field(key == ColourBy::Mse ? &Measurement::mean_squared_error : &Measurement::max_error);
    return {decades_scale(outline, error), error};
  }
  const Scale scale = key == ColourBy::Drop ? Scale{{10, 6, 3}, false, " dB"} : sqnr_scale(bands);
  return {scale, [&outline, key](std::size_t block) -> Number {
            if (key == ColourBy::Sqnr) return outline.ranking_sqnr(block);
            const Pair* pair = outline.pair(block);
            if (pair == nullptr) return std::nullopt;
            if (key == ColourBy::Drop) return outline.pair_figures(block).drop_db;
            return sortable_db(
                if_any(key == ColourBy::Local ? outline.pair_figures(block).local : pair->weight));
          }};
}

// The data type that a node is coloured by: that of its quantizer if it is part of one, else of its
// main weight, else of its first result.
std::string dtype_of(const Outline& outline, Side side, std::size_t id) {
  const ModelInfo& model = outline.model(side);
  const NodeInfo& node = model.nodes[id];
  const std::size_t quantizer = outline.quantizer_of_node[side][id];
  if (quantizer != none && model.quantizers[quantizer].dtype != DType::Unknown) {
    return dtype_text(model.quantizers[quantizer]);
  }
  if (!node.weights.empty()) return dtype_text(node.weights[0]);
  return node.results.empty() || !node.results[0].type ? "no tensor" : dtype_text(node.results[0]);
}

}  // namespace

bool ColourMode::applies_to(const Outline& outline) const {
  const Report& report = *outline.report;
  if (needs == Needs::Nothing) return true;
  if (needs == Needs::Local) return outline.cache.any_has_local;
  return !report.candidates.empty() &&
         (needs == Needs::Weights ? report.weights_compared : report.samples > 0);
}

std::span<const ColourMode> colour_modes() { return modes; }

Grade sqnr_grade(const Measurement* measurement, const Bands& bands) {
  const Number db = sortable_db(measurement);
  return sqnr_scale(bands).grade(db, db == infinity);
}

std::string_view sqnr_tone(const Measurement* measurement, const Bands& bands) {
  return grade_tone(sqnr_grade(measurement, bands));
}

Colouring::Colouring(const Outline& outline, ColourBy mode_key, const Bands& bands)
    : mode_(std::ranges::find(modes, mode_key, &ColourMode::key)) {
  if (mode_->key == ColourBy::Metatype || mode_->key == ColourBy::Dtype) {
    colour_nodes(outline, mode_->key == ColourBy::Dtype);
  } else {
    colour_blocks(outline, bands);
  }
}

void Colouring::colour_nodes(const Outline& outline, bool by_dtype) {
  for (const Side side : both_sides) {
    const std::vector<NodeInfo>& nodes = outline.model(side).nodes;
    for (std::size_t id = 0; id < nodes.size(); ++id) {
      const std::string name =
          by_dtype ? dtype_of(outline, side, id) : std::string(metatype_name(nodes[id].metatype));
      auto entry = std::ranges::find(legend_, name, &LegendEntry::tone);
      if (entry == legend_.end()) {
        const bool is_quantizer = !by_dtype && nodes[id].metatype == Metatype::Quantize;
        entry = legend_.insert(entry, {.label = name, .tone = name, .is_quantizer = is_quantizer});
      }
      entry->is_used |= outline.block_of_node[side][id] != none;
      node_entries_[side].push_back(static_cast<std::size_t>(entry - legend_.begin()));
    }
  }
}

void Colouring::colour_blocks(const Outline& outline, const Bands& bands) {
  if (mode_->key == ColourBy::Change) {
    auto statuses = magic_enum::enum_values<DiffStatus>();
    std::ranges::sort(statuses, std::greater(), severity);
    for (const DiffStatus status : statuses) {
      const std::string name(status_name(status));
      const bool is_unsure = status == DiffStatus::Same && !outline.report->weights_compared;
      legend_.push_back({is_unsure ? "same (weights only sampled)" : name, name});
    }
    for (const Block& block : outline.blocks) {
      block_entries_.push_back(
          static_cast<std::size_t>(std::ranges::find(statuses, block.status) - statuses.begin()));
    }
  } else {
    const auto [scale, value_of] = scale_of(outline, mode_->key, bands);
    legend_ = scale.legend();
    for (std::size_t at = 0; at < outline.blocks.size(); ++at) {
      // In every mode, an infinite SQNR makes the block exact, and minus infinity makes it bad.
      const Number db = mode_->needs != Needs::Run ? value_of(at) : outline.ranking_sqnr(at);
      const Grade grade = db == -infinity ? Grade::Bad : scale.grade(value_of(at), db == infinity);
      block_entries_.push_back(legend_position(grade));
    }
  }
  for (const std::size_t entry : block_entries_) legend_[entry].is_used = true;
  for (const Group& group : outline.groups) {
    const auto inside = std::span(block_entries_).subspan(group.begin, group.end - group.begin);
    group_entries_.push_back(inside.empty() ? 0 : std::ranges::min(inside));
  }
}

}  // namespace twinlens
