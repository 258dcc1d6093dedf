#include "core/results/metric_sums.h"

#include <algorithm>

#include "core/results/metric_estimates.h"

namespace twinlens {
namespace {

void add_counts(AnswerCounts& total, const AnswerCounts& more) {
  for (const auto& [answers, count] : more) total[answers] += count;
}

void add_metric(MetricSums& total, const MetricSums& more) {
  total.samples += more.samples;
  total.moments += more.moments;
  add_counts(total.counts, more.counts);
  if (more.range) {
    const Interval own = total.range.value_or(*more.range);
    total.range = {std::min(own[0], (*more.range)[0]), std::max(own[1], (*more.range)[1])};
  }
  total.embeddings.insert(more.embeddings.begin(), more.embeddings.end());
}

void add_answers(Answers& total, const Answers& more) {
  total.examples += more.examples;
  total.changed += more.changed;
  if (more.changed_examples.empty()) return;
  std::vector<ChangedExample>& listed = total.changed_examples;
  const auto added =
      listed.insert(listed.end(), more.changed_examples.begin(), more.changed_examples.end());
  std::ranges::inplace_merge(listed, added, {}, &ChangedExample::example);
  listed.resize(std::min(listed.size(), most_changed_examples));
}

}  // namespace

void Moments::add(double reference, double candidate, double positions) {
  if (positions == 0) return;
  const Terms terms{reference, candidate - reference, positions};
  ++count;
  for (std::size_t row = 0; row < terms.size(); ++row) {
    sums[row] += terms[row];
    for (std::size_t at = 0; at < terms.size(); ++at) products[row][at] += terms[row] * terms[at];
  }
}

Moments& Moments::operator+=(const Moments& other) {
  count += other.count;
  for (std::size_t row = 0; row < sums.size(); ++row) {
    sums[row] += other.sums[row];
    for (std::size_t at = 0; at < sums.size(); ++at) products[row][at] += other.products[row][at];
  }
  return *this;
}

void TaskSums::merge(const TaskSums& other) {
  samples += other.samples;
  tokens += other.tokens;
  padded_tokens += other.padded_tokens;
  if (problem.empty()) problem = other.problem;
  for (const MetricSums& more : other.metrics) {
    const auto same = std::ranges::find_if(metrics, [&](const MetricSums& own) {
      return own.kind == more.kind && own.output == more.output &&
             own.has_ground_truth == more.has_ground_truth;
    });
    if (same == metrics.end()) {
      metrics.push_back(more);
    } else {
      add_metric(*same, more);
    }
  }
  if (!other.answers) return;
  if (!answers) answers = {.output = other.answers->output};
  add_answers(*answers, *other.answers);
  add_counts(counts, other.counts);
}

std::vector<Metric> metrics_of(const TaskSums& sums) {
  std::vector<Metric> metrics;
  for (const MetricSums& each : sums.metrics) {
    if (each.samples != sums.samples) continue;
    if (const Metric metric = estimate_metric(each); metric.examples > 0) metrics.push_back(metric);
  }
  return metrics;
}

std::optional<Answers> answers_of(const TaskSums& sums) {
  std::optional<Answers> answers = sums.answers;
  if (!answers) return answers;
  std::vector<ClassChange>& classes = answers->classes;
  for (const auto& [key, count] : sums.counts) {
    if (classes.empty() || classes.back().label != key[0]) classes.push_back({key[0]});
    classes.back().examples += count;
    for (const Side side : both_sides) {
      if (key.at(side + 1) == key[0]) classes.back().right[side] += count;
    }
  }
  std::ranges::stable_sort(classes, {}, [](const ClassChange& each) {
    return static_cast<double>(each.right[Candidate]) - static_cast<double>(each.right[Reference]);
  });
  return answers;
}

}  // namespace twinlens
