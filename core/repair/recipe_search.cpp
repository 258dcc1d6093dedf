#include "core/repair/recipe_search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include "core/results/metrics.h"
#include "core/results/ranking.h"

namespace twinlens {
namespace {

// Indices of layers.
using Choice = std::vector<std::size_t>;

double noise_of(double db) { return std::pow(10, -db / 10); }

class Search {
 public:
  Search(const std::vector<FloatLayer>& layers, const Recipe::Point& start, double target_db,
         const MeasureVariants& measure, const std::optional<RecipeMetric>& metric)
      : layers_(layers),
        measure_(measure),
        start_(start),
        recipe_{.target_db = target_db, .result = start, .curve = {start}, .metric = metric} {}

  Recipe run() {
    for (std::size_t round = 0; !reaches(recipe_.result) && chosen_.size() < layers_.size();
         ++round) {
      add(best_next_layers(std::size_t{1} << std::min<std::size_t>(round, 16)));
    }
    if (!reaches(recipe_.result)) {
      chosen_.resize(
          (recipe_.result = *std::ranges::max_element(
               recipe_.curve, {}, [&](const Recipe::Point& point) { return quality(point); }))
              .layers);
    }
    recipe_.reached = reaches(recipe_.result);
    if (recipe_.reached) prune();
    std::ranges::sort(chosen_);
    for (const std::size_t layer : chosen_) recipe_.float_modules.push_back(layers_[layer].module);
    // The curve keeps only the points that no smaller model beats.
    std::ranges::stable_sort(recipe_.curve, {}, [&](const Recipe::Point& point) {
      return std::pair(point.weight_bytes, -quality(point));
    });
    std::vector<Recipe::Point> frontier;
    for (const Recipe::Point& point : recipe_.curve) {
      if (frontier.empty() || quality(point) > quality(frontier.back())) {
        frontier.push_back(point);
      }
    }
    recipe_.curve = std::move(frontier);
    return std::move(recipe_);
  }

 private:
  // The figure that the target is set in. Higher is better.
  double quality(const Recipe::Point& point) const {
    if (!recipe_.metric || !recipe_.metric->max_drop) return sortable_db(point.output);
    if (!point.metric) return -std::numeric_limits<double>::infinity();
    return -drop_between(recipe_.metric->kind, recipe_.metric->reference.value_or(0),
                         *point.metric);
  }

  bool reaches(const Recipe::Point& point) const {
    const std::optional<double> max_drop = recipe_.metric.value_or(RecipeMetric()).max_drop;
    return max_drop ? is_tolerated(-quality(point), *max_drop)
                    : quality(point) >= recipe_.target_db;
  }

  double noise_at(const Recipe::Point& point) const {
    constexpr double worst_db = -100;
    return start_.kl_divergence ? point.kl_divergence.value_or(noise_of(worst_db))
                                : noise_of(std::max(sortable_db(point.output), worst_db));
  }

  ChangeSet in_float(const Choice& choice) const {
    ChangeSet changes;
    for (const std::size_t layer : choice) {
      changes.float_pairs.insert(layers_[layer].pairs.begin(), layers_[layer].pairs.end());
    }
    return changes;
  }

  void adopt(Choice choice, const Recipe::Point& figures) {
    chosen_ = std::move(choice);
    recipe_.result = figures;
    recipe_.result.layers = chosen_.size();
    recipe_.result.weight_bytes = start_.weight_bytes;
    for (const std::size_t layer : chosen_) {
      recipe_.result.weight_bytes += layers_[layer].extra_bytes;
    }
    recipe_.curve.push_back(recipe_.result);
  }

  // The best layers that are not chosen yet: at least `fewest`, and enough to halve the noise or to
  // reach the target.
  Choice best_next_layers(std::size_t fewest) const {
    Choice rest;
    std::vector<ChangeSet> variants;
    for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
      if (std::ranges::count(chosen_, layer) > 0) continue;
      rest.push_back(layer);
      variants.push_back(in_float({layer}));
    }
    const std::vector<Recipe::Point> outputs = measure_(in_float(chosen_), variants);
    const double now = noise_at(recipe_.result);
    const double wanted =
        recipe_.targets_metric() || start_.kl_divergence ? 0 : noise_of(recipe_.target_db);
    std::vector<double> removed(layers_.size());
    for (std::size_t at = 0; at < rest.size(); ++at) {
      removed[rest[at]] = now - noise_at(outputs[at]);
    }
    // A layer in float costs speed too, however small it is.
    const double floor =
        1 + (static_cast<double>(start_.weight_bytes) / static_cast<double>(layers_.size()));
    std::ranges::stable_sort(rest, std::greater(), [&](std::size_t layer) {
      return removed[layer] / (floor + static_cast<double>(layers_[layer].extra_bytes));
    });
    std::size_t count = 0;
    for (double left = now;
         count < rest.size() &&
         (count < fewest || (removed[rest[count]] > 0 && left > std::max(now / 2, wanted)));
         ++count) {
      left -= removed[rest[count]];
    }
    rest.resize(count);
    return rest;
  }

  // Adds these layers one after another, until the target is reached.
  void add(const Choice& more) {
    std::vector<ChangeSet> variants;
    for (auto end = more.begin(); end != more.end();) {
      variants.push_back(in_float({more.begin(), ++end}));
    }
    const std::vector<Recipe::Point> outputs = measure_(in_float(chosen_), variants);
    for (std::size_t at = 0; at < more.size() && !reaches(recipe_.result); ++at) {
      Choice choice = chosen_;
      choice.push_back(more[at]);
      adopt(std::move(choice), outputs[at]);
    }
  }

  // Drops each layer without which the target is still reached, trying the largest first.
  void prune() {
    Choice by_cost = chosen_;
    std::ranges::stable_sort(by_cost, std::greater(),
                             [&](std::size_t layer) { return layers_[layer].extra_bytes; });
    for (const std::size_t layer : by_cost) {
      Choice fewer = chosen_;
      std::erase(fewer, layer);
      if (fewer.empty()) continue;
      const Recipe::Point output = measure_({}, {in_float(fewer)})[0];
      if (reaches(output)) adopt(std::move(fewer), output);
    }
  }

  const std::vector<FloatLayer>& layers_;
  const MeasureVariants& measure_;
  Recipe::Point start_;
  Recipe recipe_;
  Choice chosen_;
};

}  // namespace

Recipe search_recipe(const std::vector<FloatLayer>& layers, const Recipe::Point& start,
                     double target_db, const MeasureVariants& measure,
                     const std::optional<RecipeMetric>& metric) {
  return Search(layers, start, target_db, measure, metric).run();
}

}  // namespace twinlens
