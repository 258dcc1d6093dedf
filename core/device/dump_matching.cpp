#include "core/device/dump_matching.h"

#include <ATen/ops/arange.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/analysis/tensor_statistics.h"
#include "core/device/dump_names.h"
#include "core/runtime/interpreter.h"

namespace twinlens {
namespace {

constexpr int most_passes = 8;
constexpr std::int64_t sketch_size = 4096;
constexpr std::int64_t fewest_telling_elements = 16;
constexpr double sure_db = 55;
constexpr double least_correlation = 0.5;
// What a value that only follows the named one must score more.
constexpr double follower_handicap = 6;

// Some elements from all over the tensor, always the same for one size.
at::Tensor sketch_of(const at::Tensor& tensor) {
  constexpr std::int64_t large_prime = 2'654'435'761;
  const at::Tensor flat = dense_values(tensor).flatten();
  if (flat.numel() <= sketch_size) return flat.clone();
  return flat.index_select(0, at::arange(sketch_size).mul_(large_prime).remainder_(flat.numel()));
}

struct Likeness {
  double score = 0;  // Higher is better. It means nothing else.
  bool is_sure = false;
  bool is_plausible = false;
};

Likeness likeness_of(const at::Tensor& expected, const at::Tensor& dumped,
                     const std::optional<Grid>& grid) {
  const at::Tensor is_compared = is_ordinary(expected).logical_and_(is_ordinary(dumped));
  const at::Tensor a = expected.masked_select(is_compared).to(at::kDouble);
  const at::Tensor b = dumped.masked_select(is_compared).to(at::kDouble);
  if (a.numel() == 0) return {};
  const double db = 10 * std::log10(energy(a) / energy(a.sub(b)));
  const at::Tensor x = a.sub(a.mean());
  const at::Tensor y = b.sub(b.mean());
  const double correlation = x.dot(y).item().toDouble() / std::sqrt(energy(x) * energy(y));
  if (std::isnan(correlation)) return {.score = db >= sure_db ? 1.0 : 0.0};
  const bool is_same_levels =
      grid && correlation > 0.9 && a.sub(b).abs_().max().item().toDouble() < 1.5 * grid->scale &&
      std::sqrt(energy(a.sub(b)) / static_cast<double>(a.numel())) < grid->scale / 3;
  // The correlation finds a tensor that is only scaled wrongly.
  const double unexplained = 1 - std::pow(std::clamp(correlation, 0.0, 0.999), 2);
  return {std::clamp(db, 0.0, sure_db) - (10 * std::log10(unexplained)),
          db >= sure_db || is_same_levels,
          correlation >= least_correlation && a.numel() >= fewest_telling_elements};
}

bool lies_on(const at::Tensor& values, const Grid& grid) {
  const at::Tensor levels = values.to(at::kFloat).div(grid.scale);
  const double furthest = grid.highest_level - grid.lowest_level;
  return levels.numel() >= fewest_telling_elements &&
         levels.abs().max().item().toDouble() <= furthest + 0.5 &&
         levels.sub(levels.round()).abs_().max().item().toDouble() < 0.2;
}

bool holds_integers(const Reading& reading) {
  return !is_floating(reading.dtype) && !is_quantized_dtype(reading.dtype);
}

bool has_nan(const at::Tensor& numbers) {
  return numbers.is_floating_point() && numbers.isnan().any().is_nonzero();
}

// Whether a device may fuse this node into the one before it, and keep that one's name.
bool may_be_fused(const Graph& graph, const Node& node) {
  const auto is_constant = [&](ValueId id) { return graph.values[id].is_constant; };
  return node.info.metatype == Metatype::Activation || node.info.canonical == "aten::batch_norm" ||
         (node.info.canonical == "aten::add" && std::ranges::any_of(node.operands(), is_constant));
}

class DumpMatcher {
 public:
  DumpMatcher(const PreparedModel& model, const DumpedSample& dumped)
      : graph_(model.graph()),
        grids_(model),
        dumped_(dumped),
        matches_(dumped.size()),
        searches_(dumped.size()) {
    for (const Quantizer& quantizer : model.quantizers) {
      if (quantizer.grid && quantizer.has_own_nodes()) quantizer_of_[quantizer.input] = &quantizer;
    }
    const DumpNames names(graph_);
    std::vector<bool> is_named(graph_.values.size());
    for (std::size_t at = 0; at < dumped.size(); ++at) {
      searches_[at].named = names.find(dumped[at].name);
      for (const ValueId id : searches_[at].named) is_named[id] = true;
    }
    const Readers readers = find_readers(graph_);
    for (Search& search : searches_) {
      for (const ValueId named : search.named) {
        for (ValueId id = follower_of(named, readers); id != none && !is_named[id];
             id = follower_of(id, readers)) {
          search.followers.push_back(id);
        }
      }
    }
  }

  // The device's tensor for this value, if one is known by now.
  at::Tensor revise(ValueId value, const at::Tensor& computed) {
    if (!is_recordable(graph_, value)) return {};
    const std::optional<Grid> grid = grids_.of(value, computed);
    if (!owners_.contains(value)) consider(value, computed, grid);
    const auto owner = owners_.find(value);
    if (owner == owners_.end()) return {};
    const DumpedTensor& dumped = dumped_[owner->second];
    const Reading& reading = matches_[owner->second].reading;
    if (std::ranges::count(readings_of(dumped, computed), reading) == 0) return {};
    return like_computed(real_values(read_as(dumped, reading, computed.sizes()), grid), computed,
                         grid);
  }

  // Ends a pass, and returns whether another could settle more.
  bool settle_doubtful(bool all) {
    std::vector<std::pair<ValueId, std::size_t>> doubtful;
    const std::vector<bool> is_covered = covered_values();
    bool lost_a_name = false;
    for (std::size_t at = 0; at < searches_.size(); ++at) {
      Search& search = searches_[at];
      const ValueId best = search.best.value;
      if (matches_[at].value != none) continue;
      // A later tensor checks this place anyway, so a guess could only accuse it wrongly.
      if (best != none && (!search.named.empty() || !is_covered[best])) {
        doubtful.emplace_back(graph_.values[best].producer, at);
      } else if (!search.named.empty()) {
        search.named.clear();
        search.followers.clear();
        lost_a_name = true;
      }
    }
    std::ranges::sort(doubtful, {}, [&](const auto& each) {
      return std::pair(each.first, -searches_[each.second].score);
    });
    for (const auto& [node, at] : doubtful) {
      if (!owners_.contains(searches_[at].best.value)) settle(at);
      if (!all) break;
    }
    for (Search& search : searches_) search.best = {};
    return lost_a_name || (!doubtful.empty() && owners_.size() < matches_.size());
  }

  const std::vector<DumpMatch>& matches() const { return matches_; }

 private:
  // The search for one dumped tensor's place.
  struct Search {
    std::vector<ValueId> named;      // Empty if any value may be the one.
    std::vector<ValueId> followers;  // The results of nodes that may be fused into those.
    DumpMatch best;
    double score = 0;
    std::map<std::pair<Reading, std::vector<std::int64_t>>, at::Tensor> sketches;
  };

  ValueId follower_of(ValueId value, const Readers& readers) const {
    ValueId next = none;
    if (const auto found = quantizer_of_.find(value); found != quantizer_of_.end()) {
      const Quantizer& quantizer = *found->second;
      next = quantizer.rounded != none || quantizer.outputs.empty() ? quantizer.rounded
                                                                    : quantizer.outputs[0];
    } else if (readers[value].size() == 1 &&
               may_be_fused(graph_, graph_.nodes[readers[value][0]])) {
      next = graph_.nodes[readers[value][0]].results.at(0);
    }
    return next != none && is_recordable(graph_, next) ? next : none;
  }

  // The values that a settled one depends on.
  std::vector<bool> covered_values() const {
    std::vector<bool> is_covered(graph_.values.size());
    for (const Node& node : std::views::reverse(graph_.nodes)) {
      const auto counts = [&](ValueId id) { return is_covered[id] || owners_.contains(id); };
      if (node.role == Role::ShapeArithmetic || std::ranges::none_of(node.results, counts)) {
        continue;
      }
      for (const ValueId id : node.operands()) is_covered[id] = true;
    }
    return is_covered;
  }

  const at::Tensor& sketch(std::size_t at, const Reading& reading, at::IntArrayRef sizes) {
    at::Tensor& known = searches_[at].sketches[{reading, sizes.vec()}];
    if (!known.defined()) {
      // Few operators take unsigned integers of 16 bits.
      const at::Tensor all = read_as(dumped_[at], reading, sizes);
      known = all.scalar_type() == at::kUInt16 ? sketch_of(all.view(at::kShort)).view(at::kUInt16)
                                               : sketch_of(all);
    }
    return known;
  }

  // Whether the dump holds what the value's quantizer makes of it.
  bool is_rounded(ValueId value, const at::Tensor& numbers, const Search& search) const {
    const auto quantizer = quantizer_of_.find(value);
    return quantizer != quantizer_of_.end() &&
           (search.named.empty() || !search.followers.empty()) &&
           lies_on(numbers, quantizer->second->grid.value_or(Grid()));
  }

  // A value of the model that dumped tensors may hold.
  struct Offer {
    ValueId value;
    at::Tensor computed;
    std::optional<Grid> grid;
    at::Tensor sketch;  // Made when it is first needed.
  };

  // Keeps the reading that is most like the value, if it beats the search's best so far. Returns
  // whether that one is beyond doubt.
  bool keep_best(std::size_t at, Offer& offer, const std::vector<Reading>& readings,
                 double handicap) {
    Search& search = searches_[at];
    const bool is_output = std::ranges::count(graph_.outputs, offer.value) > 0;
    bool is_sure = false;
    for (const Reading& reading : readings) {
      const bool is_levels = holds_integers(reading);
      const at::Tensor& numbers = sketch(at, reading, offer.computed.sizes());
      if (!is_levels && is_rounded(offer.value, numbers, search)) continue;
      if (!offer.sketch.defined()) {
        offer.sketch = sketch_of(real_values(offer.computed, offer.grid));
      }
      const Likeness likeness =
          likeness_of(offer.sketch, real_values(numbers, offer.grid), offer.grid);
      const double score = likeness.score - handicap;
      // A model's last tensor is worth taking however wrong it is, if its size or its NaNs
      // give it away.
      const bool fits = !search.named.empty() || likeness.is_plausible ||
                        (is_output && (likeness.is_sure || is_only_one(at) || has_nan(numbers)));
      const bool is_better =
          search.best.value == none || score > search.score || (likeness.is_sure && !is_sure);
      if (!fits || !is_better) continue;
      search.best = {offer.value, reading, search.named.empty(), is_levels && offer.grid};
      search.score = score;
      is_sure = likeness.is_sure;
    }
    return is_sure;
  }

  void consider(ValueId value, const at::Tensor& computed, const std::optional<Grid>& grid) {
    Offer offer{value, computed, grid};
    for (std::size_t at = 0; at < searches_.size() && !owners_.contains(value); ++at) {
      Search& search = searches_[at];
      const bool is_named = std::ranges::count(search.named, value) > 0;
      const bool is_follower = std::ranges::count(search.followers, value) > 0;
      if (matches_[at].value != none || (!search.named.empty() && !is_named && !is_follower)) {
        continue;
      }
      std::vector<Reading> readings = readings_of(dumped_[at], computed);
      std::erase_if(readings, [&](const Reading& each) {
        return holds_integers(each) && !grid && computed.is_floating_point();
      });
      if (is_named || (is_follower && !readings.empty())) {
        matches_[at].misfit =
            readings.empty() ? misfit_text(dumped_[at], graph_.values[value], computed) : "";
      }
      const double handicap = is_follower && !is_named ? follower_handicap : 0;
      const bool is_sure = keep_best(at, offer, readings, handicap);
      const bool has_no_choice = search.named.size() == 1 && search.followers.empty();
      if (search.best.value == value && (is_sure || has_no_choice)) settle(at);
    }
  }

  // Whether something else was matched, and no other tensor of the dump has this one's size.
  bool is_only_one(std::size_t at) const {
    const auto sizes = [](const DumpedTensor& each) { return each.tensor.sizes; };
    return !owners_.empty() && std::ranges::count(dumped_, sizes(dumped_[at]), sizes) == 1;
  }

  void settle(std::size_t at) {
    matches_[at] = searches_[at].best;
    owners_[matches_[at].value] = at;
    searches_[at].sketches.clear();
  }

  const Graph& graph_;
  ValueGrids grids_;
  const DumpedSample& dumped_;
  std::vector<DumpMatch> matches_;
  std::vector<Search> searches_;
  std::unordered_map<ValueId, std::size_t> owners_;  // The dumped tensor of each settled value.
  std::unordered_map<ValueId, const Quantizer*> quantizer_of_;  // By its input.
};

}  // namespace

std::string misfit_text(const DumpedTensor& dumped, const Value& value,
                        const at::Tensor& computed) {
  if (!readings_of(dumped, computed).empty()) {
    return is_floating(dumped.tensor.dtype)
               ? ""
               : fmt::format(
                     "holds integers, but the model has no scale for \"{}\". Dump real values, or "
                     "name the quantized file that the device runs",
                     value.name);
  }
  return fmt::format(
      "has {}, but the model gives {} for \"{}\". Record the device on the same samples, in "
      "batches of the same size",
      dumped.is_raw ? fmt::format("{} bytes", dumped.tensor.sizes[0])
                    : "shape " + shape_text(dumped.tensor.sizes),
      shape_text(computed.sizes()), value.name);
}

std::vector<DumpMatch> match_dump(const PreparedModel& model, const DumpedSample& dumped,
                                  const Sample& sample, const Progress& progress) {
  DumpMatcher matcher(model, dumped);
  Interpreter run(model.model, progress, 0);
  for (int pass = 1; pass <= most_passes; ++pass) {
    progress.report("Matching the recorded tensors");
    run.start(sample, 0, {.revise = std::bind_front(&DumpMatcher::revise, &matcher)});
    run.finish();
    if (!matcher.settle_doubtful(pass == most_passes)) break;
  }
  return matcher.matches();
}

}  // namespace twinlens
