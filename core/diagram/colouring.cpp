#include "core/diagram/colouring.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include "core/base/enum_names.h"
#include "core/text/deployment_text.h"
#include "core/text/difference_text.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

using Number = std::optional<double>;
using LegendEntry = Colouring::LegendEntry;
using Needs = ColourMode::Needs;

constexpr double infinity = std::numeric_limits<double>::infinity();

constexpr auto modes = std::to_array<ColourMode>({
    {ColourBy::Metatype, "Metatype", "The kind of each operator."},
    {ColourBy::Sqnr, "SQNR", figure::sqnr.help, Needs::Run},
    {ColourBy::Local, "Local SQNR", figure::local_sqnr.help, Needs::Local},
    {ColourBy::Drop, "SQNR drop", figure::drop.help, Needs::Run},
    {ColourBy::Weight, "Weight SQNR", figure::weight_sqnr.help, Needs::Weights},
    {ColourBy::Cosine, "Cosine", figure::cosine.help, Needs::Run},
    {ColourBy::Mse, "Mean squared error", figure::mse.help, Needs::Run},
    {ColourBy::MaxError, "Maximum error", figure::max_error.help, Needs::Run},
    {ColourBy::Dtype, "Data type", "The type of each operator's weight, or else of its result."},
    {ColourBy::Change, "Change", figure::change.help},
    {ColourBy::Headroom, "Headroom", figure::headroom.help, Needs::Simulation},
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

// Zero for a tensor that vanishes.
Number headroom_of(const Outline& outline, std::size_t block) {
  if (outline.pair(block) == nullptr) return std::nullopt;
  const std::optional<Headroom>& own = outline.pair_figures(block).headroom;
  if (!own) return std::nullopt;
  return own->vanishes && !own->overflows() ? 0 : std::min(own->factor(), 1e9);
}

// The scale and the values of a colour mode that shows a measurement.
std::pair<Scale, BlockValue> scale_of(const Outline& outline, ColourBy key, const Bands& bands) {
  const auto field = [&outline](Number Measurement::* member) -> BlockValue {
    return [&outline, member](std::size_t block) {
      const Measurement* measurement = outline.measurement(block);
      return measurement != nullptr ? measurement->*member : std::nullopt;
    };
  };
  if (key == ColourBy::Headroom) {
    return {{{1, 2, 16}, true, "×"},
            [&outline](std::size_t block) { return headroom_of(outline, block); }};
  }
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

// In every mode, an infinite SQNR makes the block exact, and minus infinity makes it bad.
Grade grade_of(const Outline& outline, std::size_t block, const ColourMode& mode,
               const Scale& scale, const BlockValue& value_of) {
  const Number db = mode.needs != Needs::Run ? value_of(block) : outline.ranking_sqnr(block);
  return db == -infinity ? Grade::Bad : scale.grade(value_of(block), db == infinity);
}

BlockFigures::Figure measured_figure(std::size_t block, Grade grade, Number value, ColourBy key) {
  const std::string_view tone = grade_tone(grade);
  if (grade == Grade::Exact) return {block, tone, "=", "exact"};
  if (grade == Grade::None) return {block, tone, "", "no figure"};
  if (!value || !std::isfinite(*value)) return {block, tone, "!", "no signal, or NaN or infinity"};
  if (key == ColourBy::Headroom) {
    if (*value == 0) return {block, tone, "0", "vanishes"};
    const std::string text = headroom_text({1, *value});
    return {block, tone, *value >= 0.1 && *value < 1000 ? text.substr(0, text.find("×")) : "",
            text};
  }
  if (key == ColourBy::Cosine) {
    const std::string digits = fmt::format("{:.2f}", std::floor(*value * 100) / 100);
    return {block, tone, digits.starts_with('0') ? digits.substr(1) : digits.substr(0, 4),
            cosine_text(value)};
  }
  if (key == ColourBy::Mse || key == ColourBy::MaxError) {
    return {block, tone, "", error_text(value)};
  }
  // Rounded down, so that a cell never shows the limit of a band that it misses.
  return {block, tone,
          fmt::format("{}", static_cast<int>(std::floor(std::clamp(*value, -99.0, 999.0)))),
          decibels_text(*value)};
}

const ColourMode& mode_with_figure(const Outline& outline, ColourBy chosen) {
  if (chosen == ColourBy::Metatype || chosen == ColourBy::Dtype) {
    chosen = outline.report->samples > 0 ? ColourBy::Sqnr : ColourBy::Change;
    if (outline.cache.has_local) chosen = ColourBy::Local;
  }
  return *std::ranges::find(modes, chosen, &ColourMode::key);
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
  if (needs == Needs::Simulation) {
    return report.samples > 0 && is_simulated(outline.comparison().model());
  }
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

std::string_view health_tone(Health health) {
  switch (health) {
    case Health::Bad:
      return grade_tone(Grade::Bad);
    case Health::Doubtful:
      return grade_tone(Grade::Doubtful);
    case Health::Fair:
      return grade_tone(Grade::Fair);
    case Health::Good:
      return grade_tone(Grade::Good);
    case Health::Unmeasured:
      break;
  }
  return grade_tone(Grade::None);
}

BlockFigures::BlockFigures(const Outline& outline, ColourBy chosen, const Bands& bands)
    : mode_(&mode_with_figure(outline, chosen)) {
  if (mode_->key == ColourBy::Change) {
    worst_of_ = [&outline](std::span<const std::size_t> blocks) -> Figure {
      const std::size_t block = std::ranges::max(
          blocks, {}, [&](std::size_t at) { return severity(outline.blocks[at].status); });
      const DiffStatus status = outline.blocks[block].status;
      const std::string name(status_name(status));
      return {block, status_name(status),
              status == DiffStatus::Same ? "" : capitalised(name.substr(0, 1)), name};
    };
    return;
  }
  worst_of_ = [&outline, mode = mode_,
               scaled = scale_of(outline, mode_->key, bands)](std::span<const std::size_t> blocks) {
    const Scale& scale = scaled.first;
    const BlockValue& value_of = scaled.second;
    const auto grade = [&](std::size_t at) {
      return grade_of(outline, at, *mode, scale, value_of);
    };
    const std::size_t block = std::ranges::min(blocks, {}, [&](std::size_t at) {
      return std::pair(legend_position(grade(at)),
                       scale.higher_is_better ? value_of(at) : negated(value_of(at)));
    });
    return measured_figure(block, grade(block), value_of(block), mode->key);
  };
}

Colouring::Colouring(const Outline& outline, ColourBy mode_key, const Bands& bands)
    : mode_(std::ranges::find(modes, mode_key, &ColourMode::key)) {
  if (mode_->key == ColourBy::Metatype || mode_->key == ColourBy::Dtype) {
    colour_nodes(outline, mode_->key == ColourBy::Dtype);
  } else {
    colour_blocks(outline, bands);
  }
  count_mixes(outline);
}

void Colouring::count_mixes(const Outline& outline) {
  constexpr float barely = 1e-6F;
  const std::size_t entries = legend_.size();
  for (const Side side : both_sides) {
    std::vector<float>& counts = mixes_[side];
    counts.resize(outline.groups.size() * entries);
    for (std::size_t at = 0; at < outline.blocks.size(); ++at) {
      const Block& block = outline.blocks[at];
      const std::span own = std::span(counts).subspan(block.parent * entries, entries);
      if (!colours_nodes()) {
        if (block.sides[side]) ++own[block_entries_[at]];
        continue;
      }
      for (const std::size_t id : block.nodes[side]) {
        const NodeInfo& node = outline.model(side).nodes[id];
        const bool computes = node.kind == NodeKind::Operator &&
                              !OperatorInfo{.metatype = node.metatype}.only_moves_data();
        own[node_entries_[side][id]] += computes ? 1 : barely;
      }
    }
    // Parents come first, so going backwards adds each group to its parent once it is complete.
    for (std::size_t at = counts.size(); at-- > entries;) {
      counts[(outline.groups[at / entries].parent * entries) + (at % entries)] += counts[at];
    }
  }
}

std::vector<Colouring::Share> Colouring::mix(Side side, std::size_t group) const {
  const auto counts = std::span(mixes_[side]).subspan(group * legend_.size(), legend_.size());
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  std::vector<Share> shares;
  for (std::size_t at = 0; at < counts.size(); ++at) {
    // A rare grade must stay visible, so only what barely counts is left out.
    if (counts[at] >= 1 || (counts[at] > 0 && total < 1)) {
      shares.push_back({legend_[at].tone, counts[at] / total});
    }
  }
  return shares;
}

std::string_view Colouring::main_tone(const Outline& outline, Side side, Item item) const {
  if (!colours_nodes()) return item_tone(item);
  if (item.is_group) {
    const std::vector<Share> shares = mix(side, item.index);
    return shares.empty() ? "none" : std::ranges::max(shares, {}, &Share::share).tone;
  }
  for (const std::size_t node : outline.blocks[item.index].nodes[side]) {
    if (outline.model(side).nodes[node].kind != NodeKind::Quantizer) return node_tone(side, node);
  }
  return "none";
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
    if (mode_->key == ColourBy::Headroom) legend_[0].label = "overflows or vanishes";
    for (std::size_t at = 0; at < outline.blocks.size(); ++at) {
      block_entries_.push_back(legend_position(grade_of(outline, at, *mode_, scale, value_of)));
    }
  }
  for (const std::size_t entry : block_entries_) legend_[entry].is_used = true;
  for (const Group& group : outline.groups) {
    const auto inside = std::span(block_entries_).subspan(group.begin, group.end - group.begin);
    group_entries_.push_back(inside.empty() ? 0 : std::ranges::min(inside));
  }
}

}  // namespace twinlens
