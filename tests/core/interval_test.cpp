// How often the metrics' 95% intervals hold the true change, by simulation.
#include <QTest>
#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include "core/results/metric_estimates.h"
#include "tests/suites.h"

namespace twinlens {
namespace {

using Random = std::mt19937_64;
using AddExample = std::function<void(MetricSums&, Random&)>;

double uniform(Random& random) { return std::uniform_real_distribution()(random); }
double normal(Random& random) { return std::normal_distribution()(random); }
int below(int count, Random& random) { return std::uniform_int_distribution(0, count - 1)(random); }

Metric sampled(MetricKind kind, int examples, const AddExample& add, Random& random) {
  MetricSums sums{.kind = kind, .has_ground_truth = true, .range = Interval{0, 1}};
  for (int at = 0; at < examples; ++at) add(sums, random);
  return estimate_metric(sums);
}

// The share of 2,000 runs whose interval holds `truth`. Its standard error is half a point.
double coverage(MetricKind kind, int examples, double truth, const AddExample& add) {
  constexpr int runs = 2000;
  Random random(static_cast<unsigned>(examples));
  int covered = 0;
  for (int run = 0; run < runs; ++run) {
    const auto [low, high] = sampled(kind, examples, add, random).interval.value_or(Interval());
    covered += low <= truth && truth <= high ? 1 : 0;
  }
  return static_cast<double>(covered) / runs;
}

// With few examples an interval may be too wide, but it must not be too narrow.
void check(MetricKind kind, int few, int many, double truth, const AddExample& add) {
  const double with_few = coverage(kind, few, truth, add);
  const double with_many = coverage(kind, many, truth, add);
  qInfo("%d examples: %.3f; %d examples: %.3f", few, with_few, many, with_many);
  QVERIFY(with_few > 0.92);
  QVERIFY(with_many > 0.935 && with_many < 0.97);
}

// The candidate loses 3% of the answers, and gains 1%.
void add_answer(MetricSums& sums, Random& random) {
  const double draw = uniform(random);
  sums.moments.add(draw < 0.9 ? 1 : 0, draw >= 0.03 && draw < 0.91 ? 1 : 0, 1);
}

class IntervalTest : public QObject {
  Q_OBJECT

 private slots:
  void accuracy() { check(MetricKind::Accuracy, 30, 600, -0.02, add_answer); }

  void as_many_examples_as_it_names_settle_a_change() {
    Random random(static_cast<unsigned>(QTest::currentTestFunction()[0]));
    MetricSums sums{.has_ground_truth = true};
    for (int at = 0; at < 200; ++at) {
      sums.moments.add(at < 180 ? 1 : 0, at >= 6 && at < 182 ? 1 : 0, 1);
    }
    const Metric metric = estimate_metric(sums);
    QVERIFY(metric.within_chance == true);
    const auto needed = static_cast<int>(metric.examples_to_settle.value_or(0));
    int settled = 0;
    for (int run = 0; run < 500; ++run) {
      settled +=
          sampled(MetricKind::Accuracy, needed, add_answer, random).within_chance == false ? 1 : 0;
    }
    QVERIFY2(settled > 0.78 * 500 && settled < 0.95 * 500, qPrintable(QString::number(settled)));
  }

  // Texts differ in length, and in how many of their tokens the candidate loses.
  void tokens_of_one_text_are_not_independent() {
    const AddExample add = [](MetricSums& sums, Random& random) {
      const int tokens = 10 + below(90, random);
      const int lost = std::binomial_distribution(tokens, 0.2 * uniform(random))(random);
      sums.moments.add(tokens, tokens - lost, tokens);
    };
    check(MetricKind::TokenAccuracy, 8, 100, -0.1, add);
    check(MetricKind::Top1Agreement, 8, 100, -0.1, add);
  }

  void agreement() {
    check(MetricKind::Top1Agreement, 30, 1000, -0.03, [](MetricSums& sums, Random& random) {
      sums.moments.add(1, uniform(random) < 0.03 ? 0 : 1, 1);
    });
  }

  void perplexity() {
    check(MetricKind::Perplexity, 8, 100, std::exp(3.1) - std::exp(3),
          [](MetricSums& sums, Random& random) {
            const int tokens = 20 + below(100, random);
            const double loss = 3 + (0.4 * normal(random));
            sums.moments.add(tokens * loss, tokens * (loss + 0.1 + (0.08 * normal(random))),
                             tokens);
          });
  }

  void errors() {
    const AddExample add = [](MetricSums& sums, Random& random) {
      const double error = 2 * uniform(random);
      sums.moments.add(error, error * (1 + (0.4 * uniform(random))), 1);
    };
    check(MetricKind::MeanAbsoluteError, 30, 200, 0.2, add);
    check(MetricKind::Psnr, 30, 200, -10 * std::log10(1.2), add);
  }

  void distances_with_a_long_tail() {
    const auto distance = [](Random& random) {
      return 0.01 * std::exponential_distribution()(random);
    };
    check(MetricKind::KlDivergence, 30, 300, 0.01,
          [&](MetricSums& sums, Random& random) { sums.moments.add(0, distance(random), 1); });
    check(MetricKind::Cosine, 30, 300, -0.01,
          [&](MetricSums& sums, Random& random) { sums.moments.add(1, 1 - distance(random), 1); });
  }

  // The four classes are equally common, so each one's F1 is the accuracy.
  void macro_f1() {
    check(MetricKind::MacroF1, 40, 500, -0.05, [](MetricSums& sums, Random& random) {
      const int label = below(4, random);
      const int wrong = (label + 1 + below(3, random)) % 4;
      const double draw = uniform(random);
      ++sums.counts[{label, draw < 0.8 ? label : wrong,
                     draw >= 0.07 && draw < 0.82 ? label : wrong}];
      sums.moments.add(0, 0, 1);
    });
  }
};

const bool interval_is_registered = suite<IntervalTest>();

}  // namespace
}  // namespace twinlens

#include "interval_test.moc"
