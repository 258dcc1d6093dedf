#include "ui/session/earlier_results.h"

#include "core/report/findings.h"
#include "core/report/likeness.h"
#include "core/report/recipe_text.h"

namespace twinlens {

Report EarlierResults::with_diagnoses(Report report, std::size_t except) const {
  keep_diagnoses(baseline ? *baseline : *shown, report, except);
  return report;
}

std::shared_ptr<const Report> EarlierResults::remeasured_baseline(const Report& what_if,
                                                                  bool is_reread,
                                                                  const Study& study,
                                                                  RunOptions options,
                                                                  const Progress& progress) const {
  if (!baseline || baseline->samples == 0 || options.hypothesis.empty() ||
      (!is_reread && has_same_inputs(*baseline, what_if))) {
    return nullptr;
  }
  options.hypothesis.clear();
  auto fresh = std::make_shared<const Report>(study.run(options, progress));
  return has_same_outputs(*baseline, *fresh) ? nullptr : fresh;
}

std::string diagnosis_fingerprint(const Report& report) {
  std::string text;
  for (const Comparison& comparison : report.candidates) {
    if (!is_diagnosed(comparison) || comparison.model.quantizers.empty()) continue;
    text += std::to_string(comparison.sensitivity_samples);
    for (const Finding& finding : comparison.findings) text += finding.message;
    text += recipe_summary(comparison.recipe.value_or(Recipe()));
  }
  return text;
}

}  // namespace twinlens
