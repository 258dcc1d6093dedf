#include "core/analysis/element_statistics.h"

#include <QTest>
#include <cmath>
#include <random>

#include "core/text/wording.h"
#include "tests/suites.h"

namespace twinlens {
namespace {

constexpr Sides<double> no_mask{-1e300, -1e300};

std::vector<std::uint64_t> counted_plainly(const std::vector<float>& values,
                                           const Histogram& histogram) {
  std::vector<std::uint64_t> counts(histogram.counts[Reference].size());
  const long double width =
      (histogram.high - histogram.low) / static_cast<long double>(counts.size());
  for (const float value : values) {
    ++counts.at(static_cast<std::size_t>(std::floor(value / width) - (histogram.low / width)));
  }
  return counts;
}

}  // namespace

class StatisticsTest : public QObject {
  Q_OBJECT

 private slots:
  // Each sample outgrows the histogram of those before it.
  void equals_the_plain_formulas_at_any_scale() {
    for (const float scale : {1e-20F, 1.0F, 1e15F}) {
      std::mt19937 random(static_cast<unsigned>(std::abs(std::log(scale))));
      std::normal_distribution<float> normal;
      ElementStatistics statistics;
      Sides<std::vector<float>> all;
      long double signal = 0;
      long double noise = 0;
      for (const std::size_t size : {1, 37, 5000, 100'003}) {
        for (std::size_t at = 0; at < size; ++at) {
          const long double r =
              all[Reference].emplace_back(scale * static_cast<float>(size) * normal(random));
          const long double c =
              all[Candidate].emplace_back(all[Reference].back() * (1 + (1e-4F * normal(random))));
          signal += r * r;
          noise += (r - c) * (r - c);
        }
        statistics.add<float>(std::span(all[Reference]).last(size),
                              std::span(all[Candidate]).last(size), no_mask);
      }
      const Measurement result = statistics.result();
      QCOMPARE_LT(std::abs(sortable_db(&result).value_or(0) - (10 * std::log10(signal / noise))),
                  0.001);
      const Histogram histogram = result.histogram.value_or(Histogram());
      QCOMPARE_GE(histogram.counts[Reference].size(), 32);
      for (const Side side : both_sides) {
        QCOMPARE(histogram.counts[side], counted_plainly(all[side], histogram));
      }
    }
  }

  void a_constant_tensor_still_has_a_histogram() {
    for (const float value : {0.0F, -3.0F}) {
      const std::vector<float> values(10, value);
      ElementStatistics statistics;
      statistics.add<float>(values, values, no_mask);
      const Measurement result = statistics.result();
      QCOMPARE(headline(&result), "exact");
      const Histogram histogram = result.histogram.value_or(Histogram());
      QCOMPARE(histogram.counts[Candidate], counted_plainly(values, histogram));
    }
  }
};

const bool statistics_suite = suite<StatisticsTest>();

}  // namespace twinlens

#include "statistics_test.moc"
