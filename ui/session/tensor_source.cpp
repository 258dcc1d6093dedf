#include "ui/session/tensor_source.h"

namespace twinlens {

TensorSource tensor_source(const OpenModels& models, const Outline& outline, const Pair& pair,
                           std::size_t result) {
  RunOptions options = models.setup().options;
  options.samples = outline.report->source;
  options.example = outline.report->example;
  options.candidate = outline.presentation.candidate;
  options.changes = outline.comparison().structure.changes;
  return [options, study = models.study(), request = models.setup(), is_reread = !models.study(),
          values = pair.results.at(result)](std::size_t sample, const Progress& progress) mutable {
    if (!study) study = std::make_shared<const Study>(request.files, request.study, progress);
    TensorPair tensors = study->tensors(options, values, sample, progress);
    if (is_reread) tensors.sample += ", through the models as they are on disk now";
    return tensors;
  };
}

}  // namespace twinlens
