#include "core/analysis/tensor_capture.h"

#include "core/analysis/graph_editor.h"
#include "core/analysis/tensor_statistics.h"
#include "core/base/error.h"

namespace twinlens {

TensorPair tensors_of(const Sides<ValueId>& values, const PreparedModel& reference_model,
                      const CandidateSetup& setup, const Sides<Sample>& sample, std::size_t index,
                      const Progress& progress) {
  const Models models{&reference_model, setup.model};
  if (setup.device != nullptr &&
      !shown_values(setup.model->graph(), *setup.device)[values[Candidate]]) {
    fail("The device does not show this tensor. Choose a pair that has a figure.");
  }
  static constexpr std::int64_t most_shown_elements = 1 << 26;
  Sides<at::Tensor> tensors;
  const auto keep = [&](Side side) -> Interpreter::Hooks {
    return {[&, side](ValueId value, const at::Tensor& tensor) {
      if (value != values[side] || tensors[side].defined()) return;
      if (tensor.numel() > most_shown_elements) {
        fail("This tensor has more than {} elements, too many to show. Use a smaller batch.",
             most_shown_elements);
      }
      const at::Tensor plain = dense_values(tensor);
      tensors[side] = (plain.is_complex() ? plain.abs() : plain)
                          .to(at::kFloat, false, true, c10::MemoryFormat::Contiguous);
    }};
  };
  Interpreter reference(models[Reference]->model, progress, 0);
  reference.start(sample[Reference], index, keep(Reference));
  while (!tensors[Reference].defined() && reference.step()) {
  }
  const GraphEditor editor(models, *setup.matching);
  const GraphEditor::Replacements replacements = editor.replacements_for(setup.changes);
  WatchedRun candidate(models[Candidate]->graph(),
                       Interpreter(models[Candidate]->model, progress, 0));
  editor.apply(replacements, candidate, reference);
  Interpreter::Hooks hooks = keep(Candidate);
  if (setup.device != nullptr) hooks.revise = setup.device->run(sample[Candidate], index);
  candidate.start(sample[Candidate], index, hooks);
  while (!tensors[Candidate].defined() && candidate.step()) {
  }

  const auto& [ours, theirs] = tensors;
  if (!ours.defined() || !theirs.defined() || ours.sizes() != theirs.sizes() || ours.numel() == 0) {
    fail("This sample gives no two tensors of one shape here. Choose another sample or pair.");
  }
  TensorPair pair{.shape = ours.sizes().vec()};
  while (pair.shape.size() < 2) pair.shape.insert(pair.shape.begin(), 1);
  for (const Side side : both_sides) {
    pair.values[side].assign(tensors[side].const_data_ptr<float>(),
                             tensors[side].const_data_ptr<float>() + ours.numel());
  }
  return pair;
}

}  // namespace twinlens
