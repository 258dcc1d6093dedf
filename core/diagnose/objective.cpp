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

std::optional<OutputPlace> worst_place(const OutputFigures& figures,
                                       std::span<const std::size_t> judged) {
  std::optional<OutputPlace> worst;
  const auto db_at = [&](const OutputPlace& place) {
    return sortable_db(sqnr_at(figures, place).value_or(Sqnr()));
  };
  const auto consider = [&](const OutputPlace& place) {
    if (!worst || db_at(place) < db_at(*worst)) worst = place;
  };
  for (const std::size_t output : judged) {
    consider({output});
    for (std::size_t part = 0; output < figures.size() && part < figures[output].parts.size();
         ++part) {
      if (figures[output].parts[part].sqnr) consider({output, part});
    }
  }
  return worst;
}

Sqnr worst_judged(const OutputFigures& figures, std::span<const std::size_t> judged) {
  const std::optional<OutputPlace> place = worst_place(figures, judged);
  return place ? sqnr_at(figures, *place).value_or(Sqnr()) : Sqnr();
}

std::vector<std::size_t> outputs_below(std::span<const Measurement> outputs, double threshold_db) {
  std::vector<std::size_t> below;
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    const std::optional<double> db = sortable_db(&worst_part(outputs[at]));
    if (outputs[at].agreement != 1.0 && (!db || *db < threshold_db)) below.push_back(at);
  }
  return below;
}

}  // namespace twinlens
