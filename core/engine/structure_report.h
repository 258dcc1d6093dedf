// Makes the report of a study's graphs and their pairs.
#pragma once

#include <future>

#include "core/engine/model_info.h"
#include "core/engine/study_state.h"

namespace twinlens {

// Describes each model on a thread of its own, which may go on while the models are matched.
class StructureReport {
 public:
  // The study must outlive this.
  explicit StructureReport(const Study::State& study);

  // Adds the pairs, once the study has its matchings.
  Report finish() &&;

 private:
  const Study::State& study_;
  std::vector<std::vector<std::string>> warnings_;  // For each model.
  std::vector<std::future<DescribedModel>> models_;
};

}  // namespace twinlens
