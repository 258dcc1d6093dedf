#include <algorithm>

#include "core/fitting/proposals.h"

namespace twinlens {
namespace {

using Members = std::vector<std::size_t>;

// A smaller gain is not worth a trial.
constexpr double most_noise_left = 0.85;
constexpr double room_in_16_bits = 2;

// The unit's quantizers that still round on a fixed grid; empty if a sample reached not all of
// them.
Members active_members(const ProposalBasis& basis, const Members& unit) {
  Members active;
  for (const std::size_t index : unit) {
    const NewQuantizer state = basis.sites.state_of(index, basis.plan);
    if (state.is_removed || !state.grid) continue;
    if (!basis.survey.activations.contains(index)) return {};
    active.push_back(index);
  }
  return active;
}

Grid grid_now(const ProposalBasis& basis, std::size_t index) {
  return basis.sites.state_of(index, basis.plan).grid.value_or(Grid());
}

// The noise of a quantizer as the plan has it. With a mismatch, every value is far off.
double noise_now(const ProposalBasis& basis, std::size_t index) {
  Grid grid = grid_now(basis, index);
  if (basis.sites.quantizer(index).mismatch && !basis.plan.quantizers.contains(index)) {
    grid.scale *= grid.highest_level - grid.lowest_level;
  }
  return basis.survey.activations.at(index).histogram.noise_of(grid);
}

double measured_effects(const ProposalBasis& basis, const Members& members) {
  double noise = 0;
  for (const std::size_t index : members) {
    noise += basis.survey.activations.at(index).effects.noise();
  }
  return noise;
}

// The members' joint histogram, and the grids that suit them all.
std::pair<ImportanceHistogram, GridFamily> joined(const ProposalBasis& basis,
                                                  const Members& members) {
  ImportanceHistogram histogram;
  GridFamily family = basis.sites.activations.at(members[0]).family;
  family.levels = grid_now(basis, members[0]);
  for (const std::size_t index : members) {
    histogram.merge(basis.survey.activations.at(index).histogram);
    if (!family.bounds) family.bounds = basis.sites.activations.at(index).family.bounds;
  }
  return {std::move(histogram), family};
}

void set_grids(const ProposalBasis& basis, const Members& members, const std::optional<Grid>& grid,
               ModelEdits& edits) {
  for (const std::size_t index : members) {
    NewQuantizer& state = edits.quantizers[index] = basis.sites.state_of(index, basis.plan);
    state.is_removed = !grid;
    if (grid) state.grid = grid;
  }
}

// The units as the plan has left them. After a split, each piece has a grid of its own.
std::vector<Members> units_now(const ProposalBasis& basis) {
  std::vector<Members> units;
  for (const Members& unit : basis.sites.units) {
    for (Members rest = active_members(basis, unit); !rest.empty();) {
      const Grid grid = grid_now(basis, rest[0]);
      const auto others = std::ranges::stable_partition(
          rest, [&](std::size_t index) { return grid_now(basis, index) == grid; });
      units.emplace_back(rest.begin(), others.begin());
      rest.erase(rest.begin(), others.begin());
    }
  }
  return units;
}

// Whether the tensor is a concatenation, or only moves the values of one.
bool comes_from_concatenation(const Graph& graph, ValueId id) {
  while (id != none && graph.values[id].producer != none) {
    const Node& node = graph.nodes[graph.values[id].producer];
    if (node.info.metatype == Metatype::Concatenation) return true;
    if (node.operands().empty() || (node.role != Role::Quantizer && !keeps_values(node))) break;
    id = node.operands()[0];
  }
  return false;
}

}  // namespace

void propose_activation_ranges(const ProposalBasis& basis, Proposals& proposals) {
  for (const Members& unit : units_now(basis)) {
    // Kernels for sigmoid, softmax and tanh need exactly these scales.
    if (const double scale = grid_now(basis, unit[0]).scale; scale == 0x1p-8 || scale == 0x1p-7) {
      continue;
    }
    if (is_wide(grid_now(basis, unit[0]))) continue;
    const auto [histogram, family] = joined(basis, unit);
    const Grid grid = histogram.best_grid(family);
    double before = 0;
    for (const std::size_t index : unit) before += noise_now(basis, index);
    const double after = histogram.noise_of(grid);
    if (after >= most_noise_left * before) continue;
    ModelEdits edits;
    set_grids(basis, unit, grid, edits);
    proposals.push_back(proposal_of(before - after, 0, unit, std::move(edits)));
  }
}

void propose_splits(const ProposalBasis& basis, Proposals& proposals) {
  const Graph& graph = basis.sites.models[Candidate]->graph();
  for (const Members& unit : units_now(basis)) {
    ModelEdits edits;
    double gain = 0;
    bool removes = false;
    bool is_possible = true;
    for (const std::size_t index : unit) {
      gain += noise_now(basis, index);
      if (comes_from_concatenation(graph, basis.sites.quantizer(index).input)) {
        removes = true;
        is_possible &= !basis.sites.activations.at(index).feeds_a_weight;
        set_grids(basis, {index}, std::nullopt, edits);
        continue;
      }
      const auto [histogram, family] = joined(basis, {index});
      const Grid grid = histogram.best_grid(family);
      gain -= histogram.noise_of(grid);
      set_grids(basis, {index}, grid, edits);
    }
    if (removes && is_possible) proposals.push_back(proposal_of(gain, 0, unit, std::move(edits)));
  }
}

void propose_wide_activations(const ProposalBasis& basis, Proposals& proposals) {
  for (const Members& unit : units_now(basis)) {
    if (is_wide(grid_now(basis, unit[0]))) continue;
    const auto [histogram, family] = joined(basis, unit);
    const ValueRange range = histogram.needed_range();
    ModelEdits edits;
    set_grids(
        basis, unit,
        family.widened().covering({room_in_16_bits * range.low, room_in_16_bits * range.high}),
        edits);
    // A corrected bias no longer has to make up for the errors of the narrow activation.
    for (const std::size_t index : unit) {
      for (const NodeId layer : basis.sites.activations.at(index).layers) {
        if (!basis.plan.biases.contains(layer)) continue;
        at::Tensor& bias = edits.biases[layer] = basis.sites.reference_bias(layer);
        const auto survey = basis.survey.layers.find(layer);
        if (survey == basis.survey.layers.end() || !survey->second.weight_error.defined()) continue;
        bias = bias.sub(survey->second.weight_error.div(survey->second.rows));
      }
    }
    proposals.push_back(proposal_of(measured_effects(basis, unit), 0, unit, std::move(edits)));
  }
}

void propose_sparing(const ProposalBasis& basis, Proposals& proposals) {
  for (const auto& [index, site] : basis.sites.activations) {
    NewQuantizer state = basis.sites.state_of(index, basis.plan);
    if (site.float_readers == 0 || state.is_removed || state.spares_float_readers ||
        !basis.survey.activations.contains(index)) {
      continue;
    }
    state.spares_float_readers = true;
    state.is_removed = site.layers.empty() && site.bound_readers == 0;
    proposals.push_back(proposal_of(measured_effects(basis, {index}), 0, {index},
                                    {.quantizers = {{index, std::move(state)}}}));
  }
}

void propose_float_activations(const ProposalBasis& basis, Proposals& proposals) {
  for (const Members& unit : units_now(basis)) {
    const auto feeds_a_layer = [&](std::size_t index) {
      return !basis.sites.activations.at(index).layers.empty();
    };
    if (std::ranges::any_of(unit, feeds_a_layer)) continue;
    ModelEdits edits;
    set_grids(basis, unit, std::nullopt, edits);
    proposals.push_back(proposal_of(measured_effects(basis, unit), 0, unit, std::move(edits)));
  }
}

}  // namespace twinlens
