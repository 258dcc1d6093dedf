#include "core/results/run_sums.h"

#include <algorithm>

#include "core/base/error.h"

namespace twinlens {
namespace {

OutputFigure figure_of(const std::optional<CountedSums>& sums) {
  return sums && sums->mismatched == 0
             ? OutputFigure{measurement_of(*sums).sqnr, sums->signal, sums->noise}
             : OutputFigure();
}

}  // namespace

void require_fitting_sums(bool fit) {
  if (!fit) fail<Damaged>("its sums do not fit these models");
}

void SweepSums::Outputs::merge(const Outputs& other) {
  require_fitting_sums(errors.size() == other.errors.size());
  task.merge(other.task);
  for (std::size_t output = 0; output < errors.size(); ++output) {
    std::vector<std::optional<CountedSums>>& own = errors[output];
    own.resize(std::min(own.size(), other.errors[output].size()));
    for (std::size_t at = 0; at < own.size(); ++at) {
      std::optional<CountedSums>& sums = own[at];
      const std::optional<CountedSums>& added = other.errors[output][at];
      if (sums && added) {
        *sums += *added;
      } else {
        sums.reset();
      }
    }
  }
}

void SweepSums::merge(const SweepSums& other) {
  if (samples == 0) {
    *this = other;
  } else if (other.samples > 0) {
    require_fitting_sums(variants.size() == other.variants.size());
    samples += other.samples;
    base.merge(other.base);
    for (std::size_t at = 0; at < variants.size(); ++at) variants[at].merge(other.variants[at]);
  }
}

OutputFigures output_figures(const SweepSums::Outputs& outputs) {
  OutputFigures figures;
  for (const auto& sums : outputs.errors) {
    OutputFigure& figure = figures.emplace_back(sums.empty() ? OutputFigure() : figure_of(sums[0]));
    for (std::size_t at = 1; at < sums.size(); ++at) figure.parts.push_back(figure_of(sums[at]));
  }
  const std::vector<Metric> metrics = metrics_of(outputs.task);
  for (const Metric& metric : metrics) {
    OutputFigure& figure = figures.at(metric.output);
    figure.parts.clear();
    if (metric.kind == outputs.task.metrics[0].kind) figure.metric = metric.candidate;
    if (metric.kind == MetricKind::KlDivergence) figure.kl_divergence = metric.candidate;
  }
  return figures;
}

}  // namespace twinlens
