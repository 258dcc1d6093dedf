#include "core/text/difference_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/enum_names.h"
#include "core/base/module_path.h"
#include "core/base/printable.h"
#include "core/text/output_text.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

std::string prefix_for(const std::string& node) { return node.empty() ? "" : node + ": "; }

// Words each kind of difference, for one pair.
struct DifferenceWords {
  const Pair& pair;
  const Sides<const ModelInfo*>& models;
  std::string_view arrow;

  std::string from_to(std::string_view what, std::string_view before,
                      std::string_view after) const {
    return fmt::format("{} {} {} {}", what, before, arrow, after);
  }

  // Two scales that are close need more digits than usual to be told apart.
  int digits_for(const QuantizersDiffer& differ) const {
    const auto& [ours, theirs] = differ.quantizers;
    for (std::size_t at = 0; at < std::min(ours.size(), theirs.size()); ++at) {
      const std::optional<Grid>& a = models[Reference]->quantizers[ours[at]].grid;
      const std::optional<Grid>& b = models[Candidate]->quantizers[theirs[at]].grid;
      if (a && b && a->scale != b->scale && std::abs(a->scale - b->scale) < 1e-3 * a->scale) {
        return 9;
      }
    }
    return 4;
  }

  std::string operator()(const QuantizersDiffer& differ) const {
    const int digits = digits_for(differ);
    Sides<std::string> texts;
    for (const Side side : both_sides) {
      for (const std::size_t index : differ.quantizers[side]) {
        texts[side] += (texts[side].empty() ? "" : " and ") +
                       quantizer_text(models[side]->quantizers[index], digits);
      }
    }
    if (differ.quantizers[Reference].empty()) return texts[Candidate];
    return fmt::format("{} {} {}", texts[Reference], arrow,
                       differ.quantizers[Candidate].empty() ? "not quantized" : texts[Candidate]);
  }

  std::string operator()(const OperatorsDiffer& differ) const {
    return from_to(differ.is_respelling ? "spelled as" : "operator", differ.operators[Reference],
                   differ.operators[Candidate]);
  }

  std::string operator()(const NormFolded& folded) const {
    return fmt::format("batch norm folded in the {}", side_name(folded.side));
  }

  std::string operator()(const FactorMoved& moved) const {
    return moved.is_scaler
               ? "a factor has moved between it and the next weights, so its results are not "
                 "compared"
               : "a factor has moved between its input and its weight";
  }

  std::string operator()(const OperatorCountsDiffer& differ) const {
    return from_to("spelled as", counted(differ.counts[Reference], "operator"),
                   std::to_string(differ.counts[Candidate]));
  }

  std::string operator()(const SettingsDiffer& differ) const {
    const auto& [ours, theirs] = differ.values;
    const std::string name = prefix_for(differ.node) + differ.name;
    if (ours && theirs) return from_to(name, setting_text(*ours), setting_text(*theirs));
    const Side side = ours ? Reference : Candidate;
    return fmt::format("{} {} only in the {}", name,
                       setting_text(differ.values[side].value_or(SettingValue())), side_name(side));
  }

  std::string operator()(const OperandsSwapped& swapped) const {
    return prefix_for(swapped.node) + "its operands are in another order";
  }

  std::string operator()(const StoredTensorCountsDiffer& differ) const {
    return from_to("takes", counted(differ.counts[Reference], "stored tensor"),
                   std::to_string(differ.counts[Candidate]));
  }

  std::string operator()(const InputsDiffer& /*differ*/) const { return "reads other tensors"; }

  std::string operator()(const ShapesDiffer& differ) const {
    return from_to(enum_name(differ.tensor), shape_text(differ.shapes[Reference]),
                   shape_text(differ.shapes[Candidate]));
  }

  std::string operator()(const TypesDiffer& differ) const {
    return from_to(enum_name(differ.tensor), dtype_name(differ.dtypes[Reference]),
                   dtype_name(differ.dtypes[Candidate]));
  }

  std::string operator()(const WeightsDiffer& /*differ*/) const {
    return "weight " + (pair.weight ? headline(&*pair.weight) : "differs");
  }

  std::string operator()(const ConstantsDiffer& differ) const {
    return std::string(relative_name(pair.name, differ.name)) + " differs" +
           (differ.max_error ? " by up to " + error_text(differ.max_error) : "");
  }

  std::string operator()(const SavedDifference& saved) const { return saved.text; }
};

std::string differences_text(const Pair& pair, const Sides<const ModelInfo*>& models) {
  std::string text;
  for (const Difference& difference : pair.differences) {
    text += (text.empty() ? "" : "; ") + difference_text(difference, pair, models);
  }
  return text;
}

// What differs between two quantizers, if both sides have exactly one; otherwise empty.
std::string requantized_text(const QuantizersDiffer& differ, const DifferenceWords& words) {
  const auto& [ours, theirs] = differ.quantizers;
  if (ours.size() != 1 || theirs.size() != 1) return {};
  const QuantizerInfo& a = words.models[Reference]->quantizers[ours[0]];
  const QuantizerInfo& b = words.models[Candidate]->quantizers[theirs[0]];
  if (dtype_text(a) != dtype_text(b)) {
    return words.from_to("quantizer", dtype_text(a), dtype_text(b));
  }
  if (!a.grid || !b.grid || a.grid->scale == b.grid->scale) return {};
  const int digits = words.digits_for(differ);
  return fmt::format("scale {:.{}g} → {:.{}g}", a.grid->scale, digits, b.grid->scale, digits);
}

// A difference in the fewest words; empty for one that a card shows in another way.
std::string card_line(const Difference& difference, const Pair& pair,
                      const Sides<const ModelInfo*>& models) {
  const DifferenceWords words{pair, models, "→"};
  if (const auto* differ = std::get_if<QuantizersDiffer>(&difference)) {
    if (differ->quantizers[Reference].empty()) return {};
    const std::string text = requantized_text(*differ, words);
    return text.empty() ? "quantizers differ" : text;
  }
  if (const auto* differ = std::get_if<SettingsDiffer>(&difference)) {
    return words(SettingsDiffer{{}, differ->name, differ->values});
  }
  if (const auto* differ = std::get_if<ShapesDiffer>(&difference)) {
    return words.from_to(enum_name(differ->tensor), shape_text(differ->shapes[Reference], "×"),
                         shape_text(differ->shapes[Candidate], "×"));
  }
  if (const auto* differ = std::get_if<TypesDiffer>(&difference)) {
    return fmt::format("{} → {}", dtype_name(differ->dtypes[Reference]),
                       dtype_name(differ->dtypes[Candidate]));
  }
  if (std::holds_alternative<WeightsDiffer>(difference) && pair.weight) {
    return "weights differ: " + headline(&*pair.weight);
  }
  return kind_of(difference) == DifferenceKind::Quantized ? "" : std::visit(words, difference);
}

DiffLine interface_line(const Structure& structure, const InterfaceDifference& difference) {
  using Kind = InterfaceDifference::Kind;
  DiffLine line{DiffStatus::Changed, difference.name, "is updated differently by the two models",
                Reference, none};
  if (difference.output) line.name = output_label(structure, *difference.output);
  if (difference.kind == Kind::OutputName) {
    line.text = "is called " + difference.name + " in the candidate";
  }
  if (difference.kind == Kind::OutputValue) line.text = "is a constant, and has other values";
  return line;
}

DiffLine unmatched_line(const ModelInfo& model, Side side, std::size_t id) {
  const NodeInfo& node = model.nodes[id];
  return {side == Reference ? DiffStatus::Removed : DiffStatus::Added, qualified_name(node),
          node.op, side, id};
}

}  // namespace

std::string_view status_name(DiffStatus status) { return enum_name(status); }

std::string difference_text(const Difference& difference, const Pair& pair,
                            const Sides<const ModelInfo*>& models, std::string_view arrow) {
  return std::visit(DifferenceWords{pair, models, arrow}, difference);
}

std::vector<std::string> change_lines(const Pair& pair, const Sides<const ModelInfo*>& models) {
  constexpr std::size_t most_lines = 3;
  // Quantizing, folding, casting and resizing all give a weight other values.
  const bool weights_follow = std::ranges::any_of(pair.differences, [](const Difference& each) {
    const DifferenceKind kind = kind_of(each);
    return kind == DifferenceKind::Quantized || kind == DifferenceKind::Fused ||
           kind == DifferenceKind::Type || kind == DifferenceKind::Shape;
  });
  std::vector<std::string> lines;
  for (const Difference& difference : pair.differences) {
    const DifferenceKind kind = kind_of(difference);
    if (kind == DifferenceKind::Fused || (kind == DifferenceKind::Weights && weights_follow)) {
      continue;
    }
    std::string line = card_line(difference, pair, models);
    if (!line.empty() && std::ranges::count(lines, line) == 0) lines.push_back(std::move(line));
  }
  if (lines.size() > most_lines) {
    lines[most_lines - 1] = "and " + counted(lines.size() - most_lines + 1, "more change");
    lines.resize(most_lines);
  }
  return lines;
}

std::vector<DiffLine> diff_lines(const ModelInfo& reference, const Structure& structure) {
  const Sides<const ModelInfo*> models{&reference, &structure.model};
  // A node that only the candidate has is listed after the pair that ran before it.
  std::vector<std::pair<std::size_t, DiffLine>> placed;
  std::vector<std::size_t> place_of(structure.model.nodes.size() + 1);
  for (const Pair& pair : structure.pairs) {
    const std::size_t main = pair.main_node(Reference);
    for (const std::size_t node : pair.nodes[Candidate]) place_of[node] = main;
    if (pair.status == DiffStatus::Same) continue;
    placed.push_back(
        {main, {pair.status, pair.name, differences_text(pair, models), Reference, main}});
  }
  for (std::size_t node = 1; node < place_of.size(); ++node) {
    if (place_of[node] == 0) place_of[node] = place_of[node - 1];
  }
  for (const Side side : both_sides) {
    for (const std::size_t id : structure.unmatched[side]) {
      placed.emplace_back(side == Reference ? id : place_of[id],
                          unmatched_line(*models[side], side, id));
    }
  }
  std::ranges::stable_sort(placed, {}, [](const auto& entry) { return entry.first; });
  std::vector<DiffLine> lines;
  lines.reserve(placed.size());
  for (auto& [place, line] : placed) lines.push_back(std::move(line));
  for (const std::size_t output : structure.rewired_outputs) {
    lines.push_back({DiffStatus::Changed, output_label(structure, output),
                     "comes from another place in the candidate", Reference, none});
  }
  for (const InterfaceDifference& difference : structure.interface_differences) {
    lines.push_back(interface_line(structure, difference));
  }
  return lines;
}

std::string replaced_text(const ModelInfo& reference, const Structure& structure,
                          std::size_t pair) {
  const Sides<std::vector<std::size_t>> nodes = unmatched_before(reference, structure, pair);
  Sides<std::string> names;
  for (const Side side : both_sides) {
    if (nodes[side].empty()) continue;
    names[side] =
        qualified_name((side == Reference ? reference : structure.model).nodes[nodes[side][0]]);
    if (nodes[side].size() > 1) {
      names[side] += " and " + counted(nodes[side].size() - 1, "more operator");
    }
  }
  if (names[Reference].empty()) {
    return names[Candidate].empty() ? "" : "where the candidate adds " + names[Candidate];
  }
  if (names[Candidate].empty()) return "where the candidate lacks " + names[Reference];
  return fmt::format("where the candidate has {} in place of {}", names[Candidate],
                     names[Reference]);
}

}  // namespace twinlens
