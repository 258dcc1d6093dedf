#include "core/diagnose/objective.h"

#include "core/results/ranking.h"

namespace twinlens {

std::vector<std::size_t> judged_outputs(const Objective& objective,
                                        std::span<const Measurement> outputs) {
  std::vector<std::size_t> judged;
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    if (objective.output.value_or(at) == at && sortable_db(&outputs[at])) judged.push_back(at);
  }
  return judged;
}

Sqnr worst_judged(const OutputFigures& figures, std::span<const std::size_t> judged) {
  std::optional<Sqnr> worst;
  for (const std::size_t output : judged) {
    const Sqnr sqnr = sqnr_at(figures, output).value_or(Sqnr());
    if (!worst || sortable_db(sqnr) < sortable_db(*worst)) worst = sqnr;
  }
  return worst.value_or(Sqnr());
}

std::vector<std::size_t> outputs_below(std::span<const Measurement> outputs, double threshold_db) {
  std::vector<std::size_t> below;
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    const std::optional<double> db = sortable_db(&outputs[at]);
    if (outputs[at].agreement != 1.0 && (!db || *db < threshold_db)) below.push_back(at);
  }
  return below;
}

}  // namespace twinlens
