#include "ui/session/what_ifs.h"

#include "core/report/intervention.h"

namespace twinlens {

void WhatIfs::apply(const std::vector<Supposition>& changes) {
  OpenRequest request = models_.request_to_repeat(*session_.report());
  request.run = true;
  RunOptions& options = request.options;
  options.candidate = session_.presentation().candidate;
  options.hypothesis = session_.report()->comparison(options.candidate).hypothesis;
  for (const Supposition& change : changes) add_supposition(options.hypothesis, change);
  analysis_.start({.request = request, .keeps_diagnosis = true, .undo_label = "What If"});
}

void WhatIfs::bypass(std::size_t quantizer) {
  apply({{"bypass", session_.scene().outline().model(Candidate).quantizers.at(quantizer).name}});
}

void WhatIfs::keep_in_float(const std::vector<std::string>& names) {
  std::vector<Supposition> changes;
  changes.reserve(names.size());
  for (const std::string& name : names) changes.push_back({"float", name});
  apply(changes);
}

void WhatIfs::keep_readers_in_float(std::size_t quantizer) {
  std::vector<std::string> names;
  for (const Pair* layer : layers_behind(comparison(), quantizer)) names.push_back(layer->name);
  keep_in_float(names);
}

void WhatIfs::try_recipe() { keep_in_float(comparison().recipe.value_or(Recipe()).float_modules); }

void WhatIfs::end() {
  const QString label = "End of What If";
  const std::shared_ptr<const Report>& baseline = history_.baseline();
  if (baseline && baseline->samples > 0 && baseline->pairings == models_.setup().study.pairings) {
    jobs_.models.cancel();
    history_.push(label, {models_.study(), baseline});
    return;
  }
  OpenRequest request = models_.request_to_repeat(*session_.report());
  request.options.candidate = session_.presentation().candidate;
  analysis_.start({.request = request, .keeps_diagnosis = true, .undo_label = label});
}

}  // namespace twinlens
