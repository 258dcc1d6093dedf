#include "core/results/metric_estimates.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

namespace twinlens {
namespace {

constexpr double normal_quantile = 1.959964;  // At 97.5%.

// Student's t at 97.5%. From 5 degrees of freedom on, Fisher's expansion is within 0.2%.
double t_quantile(std::uint64_t examples) {
  constexpr std::array few{12.706, 12.706, 12.706, 4.303, 3.182, 2.776};
  if (examples < few.size()) return few.at(examples);
  const double step = 1 / static_cast<double>(examples - 1);
  return normal_quantile + (step * (2.372272 + (step * (2.822499 + (step * 2.555850)))));
}

// The means for each position, and their standard errors.
class Means {
 public:
  explicit Means(const Moments& moments) : moments_(moments) {}

  double examples() const { return static_cast<double>(moments_.count); }
  double positions() const { return moments_.sums[2]; }
  double reference() const { return moments_.sums[0] / positions(); }
  double change() const { return moments_.sums[1] / positions(); }
  double candidate() const { return (moments_.sums[0] + moments_.sums[1]) / positions(); }
  // A few long texts among short ones say less than as many equal ones. This is Kish's count.
  double effective_examples() const {
    return std::max(positions() * positions() / moments_.products[2][2], 2.0);
  }
  double t() const {
    return t_quantile(static_cast<std::uint64_t>(std::llround(effective_examples())));
  }
  // An answer that is right or wrong has no variance of its own to estimate.
  double quantile_for_shares() const { return positions() > examples() ? t() : normal_quantile; }

  // The standard error of a function of the means that has this gradient in the sums.
  double error_of(const Moments::Terms& gradient) const {
    double squares = 0;
    for (std::size_t row = 0; row < gradient.size(); ++row) {
      squares += gradient[row] * std::inner_product(gradient.begin(), gradient.end(),
                                                    moments_.products[row].begin(), 0.0);
    }
    return std::sqrt(std::max(squares, 0.0) * effective_examples() / (effective_examples() - 1));
  }
  double reference_error() const { return error_of({1, 0, -reference()}) / positions(); }
  double change_error() const { return error_of({0, 1, -change()}) / positions(); }

 private:
  const Moments& moments_;
};

Interval around(double centre, double margin) { return {centre - margin, centre + margin}; }

// Bonett and Price's interval for paired shares, which adds one answer lost and one gained. With
// few changed answers, the plain interval is far too narrow.
Interval paired_shares(double change, double error, double count, double quantile) {
  const double margin = quantile * std::sqrt(std::pow(error * count, 2) + 2) / (count + 2);
  const Interval bounds = around(change * count / (count + 2), margin);
  return {std::max(std::min(bounds[0], change), -1.0), std::min(std::max(bounds[1], change), 1.0)};
}

// Wilson's interval of a share minus 1, for as many independent answers as its variance implies.
Interval share_below_one(const Means& means) {
  const double share = means.candidate();
  const double variance = std::pow(means.change_error(), 2);
  const double count = std::clamp(variance > 0 ? share * (1 - share) / variance : 0,
                                  means.examples(), std::max(means.positions(), means.examples()));
  const double pull = std::pow(means.quantile_for_shares(), 2) / count;
  const double margin = std::sqrt(pull * ((share * (1 - share)) + (pull / 4)));
  const Interval bounds = around((share + (pull / 2)) / (1 + pull), margin / (1 + pull));
  return {bounds[0] - 1, std::min(bounds[1] - 1, 0.0)};
}

// For a distance from the reference, which has one sign and a long tail.
Interval on_log_scale(const Means& means) {
  const double change = means.change();
  const double factor =
      change == 0 ? 1 : std::exp(means.t() * means.change_error() / std::abs(change));
  return {std::min(change * factor, change / factor), std::max(change * factor, change / factor)};
}

// The change is the reference's perplexity times the ratio of the two less 1. The ratio's interval
// decides its sign, and the two factors' uncertainties add up on a logarithmic scale.
Interval perplexity_change(const Means& means) {
  const double level = std::exp(means.reference());
  const double change = level * std::expm1(means.change());
  Interval bounds = around(means.change(), means.t() * means.change_error());
  for (double& bound : bounds) {
    bound = level * std::expm1(bound);
    if (bound * change <= 0) continue;
    const double stretch = std::log(bound / change);
    bound = change * std::exp(std::copysign(
                         std::hypot(stretch, means.t() * means.reference_error()), stretch));
  }
  return bounds;
}

void set_values(Metric& metric, double reference, double candidate) {
  if (std::isfinite(reference)) metric.reference = reference;
  if (std::isfinite(candidate)) metric.candidate = candidate;
  if (std::isfinite(candidate - reference)) metric.change = candidate - reference;
}

void estimate_psnr(const MetricSums& sums, Metric& metric) {
  const Means means(sums.moments);
  const Interval range = sums.range.value_or(Interval());
  const auto psnr = [&](double error) {
    return 10 * std::log10(std::pow(range[1] - range[0], 2) / error);
  };
  set_values(metric, psnr(means.reference()), psnr(means.candidate()));
  metric.is_exact = means.candidate() == 0;
  const double inverse = 1 / means.candidate();
  const Moments::Terms gradient =
      sums.has_ground_truth ? Moments::Terms{inverse - (1 / means.reference()), inverse, 0}
                            : Moments::Terms{0, inverse, -1};
  const double error_db = 10 * std::numbers::log10e * means.error_of(gradient) / means.positions();
  if (const std::optional<double> centre =
          sums.has_ground_truth ? metric.change : metric.candidate) {
    metric.interval = around(*centre, means.t() * error_db);
  }
}

// One model's F1 for each class that is a label or one of its answers, as in scikit-learn.
class ClassScores {
 public:
  ClassScores(const AnswerCounts& counts, Side side) {
    for (const auto& [key, count] : counts) {
      const std::int64_t answer = key.at(side + 1);
      classes_[key[0]].mentions += static_cast<double>(count);
      if (answer >= 0) classes_[answer].mentions += static_cast<double>(count);
      if (answer == key[0]) classes_[answer].right += static_cast<double>(count);
    }
  }

  double macro_f1() const {
    double total = 0;
    for (const auto& [label, score] : classes_) total += score.f1();
    return total / static_cast<double>(classes_.size());
  }

  // How much one more example with this label and answer would add to the macro F1.
  double influence(std::int64_t label, std::int64_t answer) const {
    double total = label == answer ? 2 / classes_.at(label).mentions : 0;
    for (const std::int64_t each : {label, answer}) {
      if (each >= 0) total -= classes_.at(each).f1() / classes_.at(each).mentions;
    }
    return total / static_cast<double>(classes_.size());
  }

 private:
  struct Score {
    double right = 0;
    double mentions = 0;  // As a label, plus as an answer.

    double f1() const { return 2 * right / mentions; }
  };

  std::map<std::int64_t, Score> classes_;
};

void estimate_macro_f1(const MetricSums& sums, Metric& metric) {
  const ClassScores reference(sums.counts, Reference);
  const ClassScores candidate(sums.counts, Candidate);
  set_values(metric, reference.macro_f1(), candidate.macro_f1());
  double variance = 0;
  for (const auto& [key, count] : sums.counts) {
    variance +=
        static_cast<double>(count) *
        std::pow(candidate.influence(key[0], key[2]) - reference.influence(key[0], key[1]), 2);
  }
  metric.interval = paired_shares(metric.change.value_or(0), std::sqrt(variance),
                                  static_cast<double>(metric.examples), normal_quantile);
}

// For each example, the `count` others that are nearest by cosine, in ascending order of index.
std::vector<std::vector<std::size_t>> nearest(std::span<const std::vector<float>* const> vectors,
                                              std::size_t count) {
  const std::size_t size = vectors.size();
  std::vector<float> distances(size * size, std::numeric_limits<float>::infinity());
  for (std::size_t a = 0; a < size; ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      const float cosine =
          std::transform_reduce(vectors[a]->begin(), vectors[a]->end(), vectors[b]->begin(), 0.0F);
      distances[(a * size) + b] = distances[(b * size) + a] = std::isnan(cosine) ? 2 : -cosine;
    }
  }
  std::vector<std::vector<std::size_t>> all(size, std::vector<std::size_t>(size));
  for (std::size_t a = 0; a < size; ++a) {
    std::vector<std::size_t>& others = all[a];
    std::iota(others.begin(), others.end(), 0);
    std::ranges::nth_element(
        others, others.begin() + static_cast<std::ptrdiff_t>(count), {},
        [&](std::size_t b) { return std::pair(distances[(a * size) + b], b); });
    others.resize(count);
    std::ranges::sort(others);
  }
  return all;
}

// How many of its nearest neighbours in the reference each example keeps in the candidate.
Moments kept_neighbours(const MetricSums& sums) {
  constexpr std::size_t most_neighbours = 10;
  Sides<std::vector<const std::vector<float>*>> vectors;
  for (const auto& [example, pair] : sums.embeddings) {
    if (pair[Reference].size() != sums.embeddings.begin()->second[Reference].size()) return {};
    for (const Side side : both_sides) vectors[side].push_back(&pair[side]);
  }
  const std::size_t count = std::min(most_neighbours, sums.embeddings.size() / 4);
  Moments moments;
  if (count == 0) return moments;
  const auto ours = nearest(vectors[Reference], count);
  const auto theirs = nearest(vectors[Candidate], count);
  for (std::size_t at = 0; at < ours.size(); ++at) {
    const auto kept = std::ranges::count_if(
        ours[at], [&](std::size_t other) { return std::ranges::binary_search(theirs[at], other); });
    moments.add(static_cast<double>(count), static_cast<double>(kept), static_cast<double>(count));
  }
  return moments;
}

void estimate_values(const MetricSums& sums, const Means& means, Metric& metric) {
  switch (sums.kind) {
    using enum MetricKind;
    case Accuracy:
    case Top5Accuracy:
    case TokenAccuracy:
      metric.interval = paired_shares(means.change(), means.change_error(), means.positions(),
                                      means.quantile_for_shares());
      break;
    case MeanAbsoluteError:
      metric.interval = around(means.change(), means.t() * means.change_error());
      break;
    case Top1Agreement:
    case NeighbourRecall:
      metric.interval = share_below_one(means);
      break;
    case KlDivergence:
    case Cosine:
      metric.interval = on_log_scale(means);
      break;
    case Perplexity:
      set_values(metric, std::exp(means.reference()), std::exp(means.candidate()));
      metric.interval = perplexity_change(means);
      return;
    case MacroF1:
      estimate_macro_f1(sums, metric);
      return;
    case Psnr:
      estimate_psnr(sums, metric);
      return;
  }
  set_values(metric, means.reference(), means.candidate());
}

// The interval narrows with the root of the count. A test at 5% finds a change 4 times in 5 once
// the change is 2.8 standard errors.
void judge_chance(const Interval& interval, double change, Metric& metric) {
  metric.within_chance = interval[0] <= 0 && interval[1] >= 0;
  if (metric.within_chance != true || change == 0) return;
  const double towards_zero = change - interval[change > 0 ? 0 : 1];
  const double needed = static_cast<double>(metric.examples) *
                        std::pow(2.8 * towards_zero / normal_quantile / change, 2);
  const double unit = std::pow(10, std::max(std::floor(std::log10(needed)) - 1, 0.0));
  if (needed < 1e12) metric.examples_to_settle = std::ceil(needed / unit) * unit;
}

}  // namespace

Metric estimate_metric(const MetricSums& sums) {
  const Moments moments =
      sums.kind == MetricKind::NeighbourRecall ? kept_neighbours(sums) : sums.moments;
  const Means means(moments);
  Metric metric{.kind = sums.kind,
                .output = sums.output,
                .has_ground_truth = sums.has_ground_truth,
                .examples = moments.count};
  if (moments.count == 0) return metric;
  if (means.positions() > means.examples() && sums.kind != MetricKind::NeighbourRecall) {
    metric.positions = static_cast<std::uint64_t>(means.positions());
  }
  estimate_values(sums, means, metric);
  if (metric.interval &&
      (moments.count < 2 || !std::isfinite((*metric.interval)[1] - (*metric.interval)[0]))) {
    metric.interval.reset();
  }
  if (!sums.has_ground_truth) return metric;
  if (metric.interval && metric.change) judge_chance(*metric.interval, *metric.change, metric);
  if (sums.classes > 0) {
    const double guess =
        (sums.kind == MetricKind::Top5Accuracy ? 5.0 : 1.0) / static_cast<double>(sums.classes);
    metric.is_near_guessing = means.reference() < guess + (0.1 * (1 - guess));
  }
  return metric;
}

}  // namespace twinlens
