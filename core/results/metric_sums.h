// The sums behind the metrics. Those of two sets of samples add up to the sums of both, and their
// size does not depend on the number of samples.
#pragma once

#include <map>

#include "core/results/metrics.h"

namespace twinlens {

// The first and second moments of three numbers for each example: the reference's total score, the
// candidate's minus that, and how many positions were scored. The tokens of one text are not
// independent, so an interval treats the example as the unit.
struct Moments {
  using Terms = std::array<double, 3>;

  std::uint64_t count = 0;
  Terms sums{};
  std::array<Terms, 3> products{};

  // Adds one example, unless it has no position.
  void add(double reference, double candidate, double positions);
  Moments& operator+=(const Moments& other);
};

// How often each combination of a label, the reference's answer and the candidate's occurs.
using AnswerCounts = std::map<std::array<std::int64_t, 3>, std::uint64_t>;

// Nearest neighbours are sought among so many of the first examples.
inline constexpr std::size_t most_embeddings = 512;

// The sums of one metric of one output.
struct MetricSums {
  MetricKind kind = MetricKind::Accuracy;
  std::size_t output = 0;
  bool has_ground_truth = false;
  std::size_t samples = 1;
  Moments moments;
  std::int64_t classes = 0;  // How many scores an answer is chosen from; 0 if that is not known.
  AnswerCounts counts;       // For macro F1.
  std::optional<Interval> range;  // For PSNR: the least and the largest value of the target.
  std::map<std::size_t, Sides<std::vector<float>>> embeddings;  // Of length 1, by example.
};

// So many changed examples are listed.
inline constexpr std::size_t most_changed_examples = 500;

// The sums of all the metrics of a run.
struct TaskSums {
  std::size_t samples = 0;
  std::vector<MetricSums> metrics;
  std::optional<Answers> answers;  // Without its classes, which `counts` gives.
  AnswerCounts counts;
  std::uint64_t tokens = 0;  // The size of the attention masks, and how much of it is padding.
  std::uint64_t padded_tokens = 0;
  std::string problem;  // Why labels or a metric could not be used; empty if they could.

  // Adds the sums of other samples.
  void merge(const TaskSums& other);
};

// The metrics that applied to every sample.
std::vector<Metric> metrics_of(const TaskSums& sums);

// The changed answers, and the change for each class.
std::optional<Answers> answers_of(const TaskSums& sums);

}  // namespace twinlens
