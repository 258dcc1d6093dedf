#include "ui/session/earlier_results.h"

#include "core/diagnose/reuse.h"
#include "core/results/ranking.h"

namespace twinlens {

Report EarlierResults::with_diagnoses(Report report, std::size_t except) const {
  keep_diagnoses(baseline ? *baseline : *shown, report, except);
  return report;
}

Report EarlierResults::with_answers(Report report) const {
  for (std::size_t at = 0; at < std::min(report.candidates.size(), shown->candidates.size());
       ++at) {
    report.candidates[at].measurements.answers = shown->candidates[at].measurements.answers;
  }
  return report;
}

std::shared_ptr<const Report> EarlierResults::remeasured_baseline(const Report& what_if,

                                                                  const Study& study,
                                                                  RunOptions options,
                                                                  const Progress& progress) const {
  if (!baseline || baseline->samples == 0 || options.changes.empty() || options.example ||
      have_same_origin(*baseline, what_if)) {
    return nullptr;
  }
  options.changes.clear();
  return std::make_shared<const Report>(with_diagnoses(study.run(options, progress), none));
}

Hash diagnosis_fingerprint(const Report& report) {
  Hash hash;
  for (const Comparison& comparison : report.candidates) {
    const Diagnosis& diagnosis = comparison.diagnosis;
    if (!diagnosis.took_extra_runs() || comparison.model().quantizers.empty()) continue;
    hash = hash.with(diagnosis.sensitivity.samples);
    for (const Finding& finding : diagnosis.findings) hash = hash.with(finding.gain_db.value_or(0));
    if (const std::optional<Recipe>& recipe = diagnosis.recipe) {
      hash = hash.with(recipe->target_db)
                 .with(recipe->samples)
                 .with(sortable_db(recipe->result.output));
    }
  }
  return hash;
}

}  // namespace twinlens
