#include "core/engine/structure_report.h"

#include <algorithm>
#include <ranges>

#include "core/engine/deployed_run.h"
#include "core/engine/pair_info.h"
#include "core/text/deployment_text.h"

namespace twinlens {

StructureReport::StructureReport(const Study::State& study)
    : study_(study), warnings_(study.models.size()) {
  const auto describe = [this](std::size_t at) {
    DescribedModel described = describe_model(*study_.models[at], warnings_[at]);
    if (at < study_.options.names.size()) described.info.name = study_.options.names[at];
    return described;
  };
  models_.reserve(study.models.size());
  for (std::size_t at = 0; at < study.models.size(); ++at) {
    models_.push_back(std::async(std::launch::async, describe, at));
  }
}

Report StructureReport::finish() && {
  const StudyOptions& options = study_.options;
  Report report{
      .warnings = study_.warnings, .rules = options.rules.string(), .pairings = options.pairings};
  DescribedModel reference = models_[0].get();
  if (study_.is_alone()) {
    report.alone.structure =
        describe_pairs(study_.matchings[0], study_.sides(0), {&reference, nullptr});
  }
  for (std::size_t at = 0; at + 1 < models_.size(); ++at) {
    DescribedModel candidate = models_[at + 1].get();
    report.candidates.push_back(
        {describe_pairs(study_.matchings[at], study_.sides(at), {&reference, &candidate})});
    ModelInfo& model = report.candidates.back().structure.model = std::move(candidate.info);
    if (const Deployment* deployment = study_.deployment(at)) {
      model.deployment = *deployment;
      if (!deployment->is_device()) drop_type_differences(report.candidates.back().structure);
      warnings_[at + 1].clear();  // The file has had them.
    }
  }
  std::ranges::copy(warnings_ | std::views::join, std::back_inserter(report.warnings));
  report.reference = std::move(reference.info);
  name_deployments(report);
  return report;
}

}  // namespace twinlens
