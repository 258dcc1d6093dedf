#include "core/repair/recipe_search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include "core/results/metrics.h"
#include "core/results/ranking.h"

namespace twinlens {
namespace {

// Indices of steps.
using Choice = std::vector<std::size_t>;

constexpr int raised_bits = 8;
constexpr std::size_t most_measured_steps = 24;
constexpr std::size_t most_pruned_when_ranked = 8;

double noise_of(double db) { return std::pow(10, -db / 10); }

// A module that is in float needs no more bits.
Choice without_outdone(Choice choice, const std::vector<LayerStep>& steps) {
  std::set<std::string_view> in_float;
  for (const std::size_t at : choice) {
    if (steps[at].raised.empty()) in_float.insert(steps[at].module);
  }
  std::erase_if(choice, [&](std::size_t at) {
    return !steps[at].raised.empty() && in_float.contains(steps[at].module);
  });
  return choice;
}

ChangeSet changes_for(const Choice& choice, const std::vector<LayerStep>& steps) {
  ChangeSet changes;
  for (const std::size_t at : without_outdone(choice, steps)) {
    const LayerStep& step = steps[at];
    if (step.raised.empty()) changes.float_pairs.insert(step.pairs.begin(), step.pairs.end());
    for (const std::size_t quantizer : step.raised) {
      changes.quantizers[quantizer].bits = raised_bits;
    }
  }
  return changes;
}

class Search {
 public:
  Search(const std::vector<LayerStep>& steps, const Recipe::Point& start, double target_db,
         const MeasureVariants& measure, const std::optional<RecipeMetric>& metric)
      : steps_(steps),
        measure_(measure),
        start_(start),
        recipe_{.target_db = target_db, .result = start, .curve = {start}, .metric = metric} {}

  Recipe run() {
    const bool is_ranked = !steps_.empty() && steps_[0].estimated_share;
    if (is_ranked) follow_ranking();
    for (std::size_t round = 0;
         !is_ranked && !reaches(recipe_.result) && chosen_.size() < steps_.size(); ++round) {
      add(best_next_steps(std::size_t{1} << std::min<std::size_t>(round, 16)));
    }
    if (!reaches(recipe_.result)) {
      const auto best = std::ranges::max_element(
          recipe_.curve, {}, [&](const Recipe::Point& point) { return quality(point); });
      recipe_.result = *best;
      chosen_ = choices_[static_cast<std::size_t>(best - recipe_.curve.begin())];
    }
    chosen_ = without_outdone(chosen_, steps_);
    recipe_.reached = reaches(recipe_.result);
    if (recipe_.reached && (!is_ranked || chosen_.size() <= most_pruned_when_ranked)) prune();
    std::ranges::sort(chosen_);
    for (const std::size_t at : chosen_) {
      (steps_[at].raised.empty() ? recipe_.float_modules : recipe_.eight_bit_modules)
          .push_back(steps_[at].module);
    }
    keep_frontier();
    return std::move(recipe_);
  }

 private:
  // The curve keeps only the points that no smaller model beats.
  void keep_frontier() {
    std::ranges::stable_sort(recipe_.curve, {}, [&](const Recipe::Point& point) {
      return std::pair(point.weight_bytes, -quality(point));
    });
    std::vector<Recipe::Point> frontier;
    for (const Recipe::Point& point : recipe_.curve) {
      if (frontier.empty() || quality(point) > quality(frontier.back())) frontier.push_back(point);
    }
    recipe_.curve = std::move(frontier);
  }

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

  ChangeSet changes(const Choice& choice) const { return changes_for(choice, steps_); }

  // The noise that the target allows; 0 where that is not known.
  double wanted_noise() const {
    return recipe_.targets_metric() || start_.kl_divergence ? 0 : noise_of(recipe_.target_db);
  }

  // A layer in float costs speed too, however small it is.
  double cost_of(const LayerStep& step, std::uint64_t bytes) const {
    const double usual =
        static_cast<double>(start_.weight_bytes) / static_cast<double>(steps_.size());
    return 1 + (step.raised.empty() ? usual : 0) + static_cast<double>(bytes);
  }

  // Adds the point of this choice to the curve.
  const Recipe::Point& record(const Choice& choice, Recipe::Point point) {
    const Choice taken = without_outdone(choice, steps_);
    point.layers = taken.size();
    point.weight_bytes = start_.weight_bytes;
    for (const std::size_t at : taken) point.weight_bytes += steps_[at].extra_bytes;
    choices_.push_back(choice);
    return recipe_.curve.emplace_back(point);
  }

  void adopt(Choice choice, const Recipe::Point& figures) {
    recipe_.result = record(choice, figures);
    chosen_ = std::move(choice);
  }

  // The steps by their estimated share for each byte. Float counts only what it adds to 8 bits.
  std::pair<Choice, std::vector<double>> ranked_steps() const {
    std::map<std::string_view, const LayerStep*> raising;
    for (const LayerStep& step : steps_) {
      if (!step.raised.empty()) raising[step.module] = &step;
    }
    std::vector<double> shares;
    std::vector<double> worth;
    for (const LayerStep& step : steps_) {
      const auto found = raising.find(step.module);
      const LayerStep before =
          step.raised.empty() && found != raising.end() ? *found->second : LayerStep();
      shares.push_back(step.estimated_share.value_or(0) - before.estimated_share.value_or(0));
      worth.push_back(shares.back() / cost_of(step, step.extra_bytes - before.extra_bytes));
    }
    Choice order(steps_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t at) { return worth[at]; });
    return {order, shares};
  }

  // Starts from the number of steps that should do, doubles it until it does, and then halves.
  void follow_ranking() {
    const auto [order, shares] = ranked_steps();
    std::size_t count = 0;
    double left = 1;
    const double wanted = wanted_noise() > 0 ? wanted_noise() / noise_at(start_) : 0.25;
    for (const std::size_t at : order) {
      const LayerStep& step = steps_[at];
      recipe_.ranking.push_back({step.module,
                                 step.raised.empty() ? std::nullopt : std::optional(raised_bits),
                                 step.extra_bytes, step.estimated_share.value_or(0)});
      count += left > wanted ? 1 : 0;
      left -= shares[at];
    }
    if (reaches(start_)) return;
    std::size_t too_few = 0;
    std::size_t enough = none;
    while (too_few < order.size() && enough - too_few > std::max<std::size_t>(too_few / 8, 1)) {
      count = std::clamp(count, too_few + 1, order.size());
      Choice choice(order.begin(), order.begin() + static_cast<std::ptrdiff_t>(count));
      const Recipe::Point point = measure_({}, {changes(choice)})[0];
      if (reaches(point)) {
        adopt(std::move(choice), point);
      } else {
        record(choice, point);
      }
      (reaches(point) ? enough : too_few) = count;
      count = enough == none ? 2 * count : (too_few + enough) / 2;
    }
  }

  // The best steps that are not taken yet: at least `fewest`, and enough to halve the noise or to
  // reach the target.
  Choice best_next_steps(std::size_t fewest) const {
    Choice rest;
    std::vector<ChangeSet> variants;
    for (std::size_t at = 0; at < steps_.size(); ++at) {
      if (std::ranges::count(chosen_, at) > 0) continue;
      rest.push_back(at);
      variants.push_back(changes({at}));
    }
    const std::vector<Recipe::Point> outputs = measure_(changes(chosen_), variants);
    const double now = noise_at(recipe_.result);
    std::vector<double> removed(steps_.size());
    for (std::size_t at = 0; at < rest.size(); ++at) {
      removed[rest[at]] = now - noise_at(outputs[at]);
    }
    std::ranges::stable_sort(rest, std::greater(), [&](std::size_t at) {
      return removed[at] / cost_of(steps_[at], steps_[at].extra_bytes);
    });
    std::size_t count = 0;
    for (double left = now;
         count < rest.size() &&
         (count < fewest || (removed[rest[count]] > 0 && left > std::max(now / 2, wanted_noise())));
         ++count) {
      left -= removed[rest[count]];
    }
    rest.resize(count);
    return rest;
  }

  // Takes these steps one after another, until the target is reached.
  void add(const Choice& more) {
    std::vector<ChangeSet> variants;
    for (auto end = more.begin(); end != more.end();) {
      variants.push_back(changes({more.begin(), ++end}));
    }
    const std::vector<Recipe::Point> outputs = measure_(changes(chosen_), variants);
    for (std::size_t at = 0; at < more.size() && !reaches(recipe_.result); ++at) {
      Choice choice = chosen_;
      choice.push_back(more[at]);
      adopt(std::move(choice), outputs[at]);
    }
  }

  // Drops each step without which the target is still reached, trying the largest first.
  void prune() {
    Choice by_cost = chosen_;
    std::ranges::stable_sort(by_cost, std::greater(),
                             [&](std::size_t at) { return steps_[at].extra_bytes; });
    for (const std::size_t at : by_cost) {
      Choice fewer = chosen_;
      std::erase(fewer, at);
      if (fewer.empty()) continue;
      const Recipe::Point output = measure_({}, {changes(fewer)})[0];
      if (reaches(output)) adopt(std::move(fewer), output);
    }
  }

  const std::vector<LayerStep>& steps_;
  const MeasureVariants& measure_;
  Recipe::Point start_;
  Recipe recipe_;
  std::vector<Choice> choices_{1};  // For each point of the curve.
  Choice chosen_;
};

}  // namespace

ChangeSet recipe_changes(const Recipe& recipe, const std::vector<LayerStep>& steps) {
  Choice choice;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const auto& modules =
        steps[at].raised.empty() ? recipe.float_modules : recipe.eight_bit_modules;
    if (std::ranges::count(modules, steps[at].module) > 0) choice.push_back(at);
  }
  return changes_for(choice, steps);
}

bool is_worth_ranking(const std::vector<LayerStep>& steps) {
  return steps.size() > most_measured_steps;
}

Recipe search_recipe(const std::vector<LayerStep>& steps, const Recipe::Point& start,
                     double target_db, const MeasureVariants& measure,
                     const std::optional<RecipeMetric>& metric) {
  return Search(steps, start, target_db, measure, metric).run();
}

}  // namespace twinlens
