// How the two models score on their task, and which answers changed.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/base/index.h"
#include "core/base/metric_choice.h"

namespace twinlens {

// From the lower bound to the upper.
using Interval = std::array<double, 2>;

// One metric of one output. A value that is not finite is absent.
struct Metric {
  MetricKind kind = MetricKind::Accuracy;
  std::size_t output = 0;
  // Without ground truth, the candidate is scored against the reference, whose own value is the
  // best possible.
  bool has_ground_truth = false;
  std::optional<double> reference;
  std::optional<double> candidate;
  std::optional<double> change;  // The candidate's value minus the reference's.
  // The 95% interval of the change. For a PSNR without ground truth, which has no change, it is
  // that of the candidate's value.
  std::optional<Interval> interval;
  std::uint64_t examples = 0;
  std::optional<std::uint64_t> positions;  // The tokens or pixels, if an example has several.
  bool is_exact = false;                   // A PSNR is infinite, since the candidate has no error.

  // These need ground truth.
  std::optional<bool> within_chance;                // The interval holds zero.
  std::optional<std::uint64_t> examples_to_settle;  // To show a change of this size, 4 times in 5.
  // The reference is right about as often as a guess, so the labels may not be this model's.
  bool is_near_guessing = false;
};

// Whether a higher value of the metric is a better one.
bool is_higher_better(MetricKind kind);

// Whether the metric is a share, from 0 to 1.
bool is_share(MetricKind kind);

// How much worse `candidate` is than `reference`, in the metric's own unit.
double drop_between(MetricKind kind, double reference, double candidate);

// Whether a drop is at most `max_drop`, rounding aside.
bool is_tolerated(double drop, double max_drop);

// Whether the metric was measured, and gets worse by at most `max_drop`.
bool passes(const Metric& metric, double max_drop);

// An example for which the two models give different answers.
struct ChangedExample {
  std::size_t example = 0;
  std::optional<std::size_t> position;  // The first token or pixel that differs.
  Sides<std::int64_t> answers{};        // Classes; -1 for NaN.
  std::optional<std::int64_t> label;

  std::string file;  // Within the samples' folder.
  std::optional<std::size_t> row;
  bool is_picture = false;
};

// How often each model is right where the label is one class.
struct ClassChange {
  std::int64_t label = 0;
  std::uint64_t examples = 0;
  Sides<std::uint64_t> right{};
};

// The answers of one output.
struct Answers {
  std::size_t output = 0;
  std::uint64_t examples = 0;
  std::uint64_t changed = 0;
  std::vector<ChangedExample> changed_examples;  // The first ones.
  std::vector<ClassChange> classes;              // Those that lose most answers come first.
};

}  // namespace twinlens
