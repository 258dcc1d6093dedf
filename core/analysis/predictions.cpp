#include "core/analysis/predictions.h"

#include <ATen/ops/ones_like.h>

namespace twinlens {
namespace {

bool holds_everywhere(const at::Tensor& condition) { return condition.all().item().toBool(); }

// The lengths other than 1, without those of one axis.
std::vector<std::int64_t> lengths_of(const at::Tensor& tensor, std::int64_t left_out = -1) {
  std::vector<std::int64_t> lengths;
  for (std::int64_t axis = 0; axis < tensor.dim(); ++axis) {
    if (axis != left_out && tensor.size(axis) != 1) lengths.push_back(tensor.size(axis));
  }
  return lengths;
}

at::Tensor by_example(const at::Tensor& tensor) { return tensor.reshape({tensor.size(0), -1}); }

Predictions counting_tokens(Predictions predictions, const at::Tensor& padded) {
  const at::Tensor& answers = predictions.answers[Reference];
  predictions.counted = padded.defined() && padded.sizes() == answers.sizes()
                            ? padded.logical_not()
                            : at::ones_like(answers, at::kBool);
  return predictions;
}

Predictions from_scores(TaskOutput& output, std::int64_t axis, const at::Tensor& padded) {
  Predictions result{.classes = output.values[Reference].size(axis)};
  for (const Side side : both_sides) {
    const at::Tensor& values = output.values[side];
    // A probability that was rounded to zero would make every divergence infinite.
    result.logits[side] =
        (output.is_probability ? values.to(at::kDouble).clamp_min(1e-12).log() : values)
            .movedim(axis, -1)
            .reshape({values.size(0), -1, result.classes});
  }
  const bool is_last = axis == output.values[Reference].dim() - 1;
  ScoredLogits scored = is_last && output.scored
                            ? *output.scored
                            : score_logits(result.logits[Reference], result.logits[Candidate]);
  if (is_last) output.scored = scored;
  for (const Side side : both_sides) {
    result.answers[side] = scored.top1[side] = by_example(scored.top1[side]);
    scored.log_normaliser[side] = by_example(scored.log_normaliser[side]);
  }
  scored.kl_divergence = by_example(scored.kl_divergence);
  result.scored = scored;
  return counting_tokens(std::move(result), padded);
}

// From integers that are answers already, or from one score for the class 1.
Predictions from_answers(const TaskOutput& output, const at::Tensor& padded) {
  Predictions result;
  for (const Side side : both_sides) {
    const at::Tensor values = by_example(output.values[side]);
    result.answers[side] = values.to(at::kLong);
    if (!values.is_floating_point()) continue;
    result.classes = 2;
    result.answers[side] =
        values.gt(output.is_probability ? 0.5 : 0).to(at::kLong).masked_fill(values.isnan(), -1);
  }
  return counting_tokens(std::move(result), padded);
}

// The axis of the scores that the labels choose among, if there is one.
std::optional<std::int64_t> class_axis(const at::Tensor& scores, const at::Tensor& labels) {
  for (const std::int64_t axis : {scores.dim() - 1, std::int64_t{1}}) {
    if (axis > 0 && axis < scores.dim() && scores.size(axis) > 1 &&
        lengths_of(scores, axis) == lengths_of(labels)) {
      return axis;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Predictions> labelled_predictions(TaskOutput& output, at::Tensor labels,
                                                const at::Tensor& padded,
                                                std::int64_t ignored_label, bool is_asked) {
  const at::Tensor& values = output.values[Reference];
  const bool are_integers = !labels.is_floating_point();
  if (!are_integers && !holds_everywhere(labels.eq(labels.round()))) return std::nullopt;
  labels = labels.to(at::kLong);
  const bool are_binary =
      holds_everywhere(labels.eq(0).logical_or(labels.eq(1)).logical_or(labels.eq(ignored_label)));
  const bool are_one_hot = are_binary && values.is_floating_point() && values.dim() == 2 &&
                           labels.sizes() == values.sizes() && values.size(1) > 1 &&
                           holds_everywhere(labels.sum(1).eq(1));
  if (are_one_hot) labels = labels.argmax(1);
  std::optional<Predictions> result;
  if (lengths_of(values) == lengths_of(labels)) {
    if (!values.is_floating_point() ||
        (are_binary && (is_asked || are_integers || output.is_probability))) {
      result = from_answers(output, padded);
    }
  } else if (const auto axis = class_axis(values, labels); axis && values.is_floating_point()) {
    result = from_scores(output, *axis, padded);
  }
  if (!result) return result;
  result->labels = by_example(labels);
  result->counted = result->counted.logical_and(result->labels.ne(ignored_label));
  return result;
}

std::optional<Predictions> unlabelled_predictions(TaskOutput& output, const at::Tensor& padded) {
  const at::Tensor& values = output.values[Reference];
  if (!values.is_floating_point()) return from_answers(output, padded);
  const std::int64_t axis = values.dim() > 3 && !output.is_logits ? 1 : values.dim() - 1;
  if (axis == 0 || values.size(axis) < 2) return std::nullopt;
  return from_scores(output, axis, padded);
}

std::optional<Predictions> next_token_predictions(TaskOutput& output, const at::Tensor& tokens,
                                                  const at::Tensor& padded) {
  const at::Tensor& values = output.values[Reference];
  if (!tokens.defined() || tokens.is_floating_point() || tokens.dim() != 2 || values.dim() != 3 ||
      !values.is_floating_point() || values.size(2) < 2 ||
      values.sizes().slice(0, 2) != tokens.sizes()) {
    return std::nullopt;
  }
  Predictions result = from_scores(output, 2, padded);
  result.labels = tokens.to(at::kLong).roll(-1, 1);
  result.counted = result.counted.logical_and(result.counted.roll(-1, 1));
  result.counted.select(1, -1).fill_(false);
  return result;
}

}  // namespace twinlens
