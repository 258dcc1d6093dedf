#include "ui/session/what_ifs.h"

#include "core/repair/changes.h"

namespace twinlens {

OpenRequest WhatIfs::repeat_request() const {
  OpenRequest request = models_.request_to_repeat(*session_.report());
  request.run = true;
  request.options.candidate = session_.shown_candidate();
  request.options.changes =
      session_.report()->comparison(request.options.candidate).structure.changes;
  return request;
}

void WhatIfs::apply(const std::vector<Change>& changes) {
  OpenRequest request = repeat_request();
  for (const Change& change : changes) add_change(request.options.changes, change);
  analysis_.start({.request = request, .keeps_diagnosis = true, .undo_label = "What If"});
}

void WhatIfs::bypass(std::size_t quantizer) {
  apply({BypassQuantizer{comparison().model().quantizers.at(quantizer).name}});
}

void WhatIfs::keep_in_float(const std::vector<std::string>& names) {
  std::vector<Change> changes;
  changes.reserve(names.size());
  for (const std::string& name : names) changes.emplace_back(KeepInFloat{name});
  apply(changes);
}

void WhatIfs::keep_readers_in_float(std::size_t quantizer) {
  std::vector<std::string> names;
  for (const Pair* layer : layers_behind(comparison().structure, quantizer)) {
    names.push_back(layer->name);
  }
  keep_in_float(names);
}

void WhatIfs::try_fix(std::size_t finding) {
  apply(comparison().diagnosis.findings.at(finding).fix.value_or(Fix()).changes);
}

void WhatIfs::try_recipe() { apply(changes_of(comparison().diagnosis.recipe.value_or(Recipe()))); }

void WhatIfs::show_example(std::size_t example) {
  OpenRequest request = repeat_request();
  request.options.example = example;
  analysis_.start({.request = request, .undo_label = "Show One Example"});
}

void WhatIfs::show_all_examples() {
  const QString label = "Show All Examples";
  if (comparison().is_what_if() || !return_to_baseline(label)) {
    analysis_.start({.request = repeat_request(), .keeps_diagnosis = true, .undo_label = label});
  }
}

bool WhatIfs::return_to_baseline(const QString& label) {
  const std::shared_ptr<const Report>& baseline = history_.baseline();
  if (!baseline || baseline->samples == 0 || baseline->pairings != models_.setup().study.pairings) {
    return false;
  }
  jobs_.models.cancel();
  history_.push(label, {models_.study(), baseline});
  return true;
}

void WhatIfs::end() {
  const QString label = "End the What-If";
  if (return_to_baseline(label)) return;
  OpenRequest request = models_.request_to_repeat(*session_.report());
  request.options.candidate = session_.shown_candidate();
  analysis_.start({.request = request, .keeps_diagnosis = true, .undo_label = label});
}

}  // namespace twinlens
