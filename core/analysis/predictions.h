// Reads one output of one sample as the answers to a task.
#pragma once

#include <optional>

#include "core/analysis/logits.h"

namespace twinlens {

// One output of the two models.
struct TaskOutput {
  std::size_t index = 0;
  Sides<at::Tensor> values;            // Dense, of one shape, with a row for each example.
  bool is_logits = false;              // It comes from a linear layer.
  bool is_probability = false;         // It comes from a softmax or a sigmoid.
  std::optional<ScoredLogits> scored;  // Along the last axis, once that has been worked out.
};

// The classes that the two models choose. Each tensor has a row for each example, and a column for
// each of its positions.
struct Predictions {
  Sides<at::Tensor> answers;  // -1 for NaN.
  at::Tensor labels;          // Undefined if there are none.
  at::Tensor counted;         // False for padding and for the ignored label.
  std::int64_t classes = 0;   // 0 if the model gives its answers, and no scores.
  // Only with two scores or more. The logits have the classes as a third axis.
  Sides<at::Tensor> logits;
  std::optional<ScoredLogits> scored;

  bool has_positions() const { return counted.size(1) > 1; }
};

// Reads an output as scores for classes, or as the classes themselves, in the way that fits the
// labels. Absent if none does. `padded` may be undefined. A single score is an answer of 0 or 1,
// but unless `is_asked` only where the labels are integers or the score is a probability.
std::optional<Predictions> labelled_predictions(TaskOutput& output, at::Tensor labels,
                                                const at::Tensor& padded,
                                                std::int64_t ignored_label, bool is_asked);

// Reads an output as scores for classes, or as the classes themselves.
std::optional<Predictions> unlabelled_predictions(TaskOutput& output, const at::Tensor& padded);

// Reads an output as the scores for the token after each of `tokens`, which is then the label.
std::optional<Predictions> next_token_predictions(TaskOutput& output, const at::Tensor& tokens,
                                                  const at::Tensor& padded);

}  // namespace twinlens
