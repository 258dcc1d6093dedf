#include "core/analysis/metric_terms.h"

#include <ATen/ops/ones_like.h>
#include <ATen/ops/zeros_like.h>

namespace twinlens {
namespace {

// Tokens are counted by class only up to so many classes, which leaves out vocabularies.
constexpr std::int64_t most_token_classes = 256;
constexpr std::int64_t widest_embedding = 1 << 14;

// Each tensor has a row for each example.
Moments moments_of(const Sides<at::Tensor>& scores, const at::Tensor& counted) {
  const auto totals = [&](const at::Tensor& terms) {
    return terms.to(at::kDouble)
        .masked_fill(counted.logical_not(), 0)
        .reshape({counted.size(0), -1})
        .sum(1);
  };
  const std::array columns{totals(scores[Reference]), totals(scores[Candidate]), totals(counted)};
  Moments moments;
  for (std::int64_t row = 0; row < counted.size(0); ++row) {
    moments.add(columns[0].const_data_ptr<double>()[row], columns[1].const_data_ptr<double>()[row],
                columns[2].const_data_ptr<double>()[row]);
  }
  return moments;
}

AnswerCounts count_answers(const Predictions& predictions) {
  const auto counted = [&](const at::Tensor& tensor) {
    return tensor.masked_select(predictions.counted);
  };
  const std::array columns{counted(predictions.labels), counted(predictions.answers[Reference]),
                           counted(predictions.answers[Candidate])};
  AnswerCounts counts;
  for (std::int64_t at = 0; at < columns[0].numel(); ++at) {
    ++counts[{columns[0].const_data_ptr<std::int64_t>()[at],
              columns[1].const_data_ptr<std::int64_t>()[at],
              columns[2].const_data_ptr<std::int64_t>()[at]}];
  }
  return counts;
}

// One model's score at each position; undefined if the predictions lack what the metric needs.
at::Tensor scores_of(MetricKind kind, const Predictions& predictions, Side side) {
  const at::Tensor& answers = predictions.answers[side];
  const std::optional<ScoredLogits>& scored = predictions.scored;
  // An ignored label is no index.
  const auto label_index = [&] {
    return predictions.labels.clamp(0, predictions.classes - 1).unsqueeze(2);
  };
  switch (kind) {
    using enum MetricKind;
    case MacroF1:
      if (predictions.has_positions()) break;
      [[fallthrough]];
    case Accuracy:
    case TokenAccuracy:
      return answers.eq(predictions.labels);
    case Top5Accuracy:
      if (predictions.classes <= 5) break;
      return std::get<1>(predictions.logits[side].topk(5, 2))
          .eq(label_index())
          .any(2)
          .logical_and(answers.ge(0));
    case Perplexity:
      if (!scored) break;
      return scored->log_normaliser[side].sub(
          predictions.logits[side].gather(2, label_index()).squeeze(2));
    case Top1Agreement:
      return answers.eq(predictions.answers[Reference]);
    case KlDivergence:
      if (!scored) break;
      return side == Reference ? at::zeros_like(scored->kl_divergence)
                               : scored->kl_divergence.clamp_min(0);
    default:
      break;
  }
  return {};
}

// True for each element, except those of padded tokens if the first two axes are the mask's.
at::Tensor real_elements(const at::Tensor& values, const at::Tensor& padded) {
  if (!padded.defined() || values.dim() < 2 || values.sizes().slice(0, 2) != padded.sizes()) {
    return at::ones_like(values, at::kBool);
  }
  std::vector<std::int64_t> sizes = padded.sizes().vec();
  sizes.resize(static_cast<std::size_t>(values.dim()), 1);
  return padded.logical_not().reshape(sizes).expand_as(values);
}

}  // namespace

std::optional<MetricSums> prediction_sums(MetricKind kind, const Predictions& predictions) {
  const Sides<at::Tensor> scores{scores_of(kind, predictions, Reference),
                                 scores_of(kind, predictions, Candidate)};
  if (!scores[Reference].defined()) return std::nullopt;
  MetricSums sums{
      .kind = kind,
      .has_ground_truth = kind != MetricKind::Top1Agreement && kind != MetricKind::KlDivergence,
      .moments = moments_of(scores, predictions.counted),
      .classes = kind == MetricKind::Perplexity ? 0 : predictions.classes};
  if (kind == MetricKind::MacroF1) sums.counts = count_answers(predictions);
  return sums;
}

std::optional<MetricSums> error_sums(MetricKind kind, const TaskOutput& output,
                                     const at::Tensor& targets, const at::Tensor& padded) {
  const at::Tensor& reference = output.values[Reference];
  if (targets.defined() && targets.squeeze().sizes() != reference.squeeze().sizes()) {
    return std::nullopt;
  }
  const at::Tensor wanted =
      (targets.defined() ? targets.reshape(reference.sizes()) : reference).to(at::kDouble);
  const at::Tensor counted = wanted.isfinite().logical_and(real_elements(reference, padded));
  const auto errors = [&](Side side) {
    const at::Tensor error = output.values[side].to(at::kDouble).sub(wanted);
    return kind == MetricKind::Psnr ? error.square_() : error.abs_();
  };
  MetricSums sums{.kind = kind,
                  .has_ground_truth = targets.defined(),
                  .moments = moments_of({errors(Reference), errors(Candidate)}, counted)};
  if (sums.moments.count > 0) {
    const at::Tensor left_out = counted.logical_not();
    constexpr double infinity = std::numeric_limits<double>::infinity();
    sums.range = {wanted.masked_fill(left_out, infinity).min().item().toDouble(),
                  wanted.masked_fill(left_out, -infinity).max().item().toDouble()};
  }
  return sums;
}

std::optional<MetricSums> embedding_sums(MetricKind kind, const TaskOutput& output,
                                         const at::Tensor& padded,
                                         const std::vector<std::size_t>& examples) {
  if (!output.values[Reference].is_floating_point() || output.values[Reference].dim() < 2) {
    return std::nullopt;
  }
  Sides<at::Tensor> vectors;
  for (const Side side : both_sides) {
    at::Tensor values = output.values[side];
    // The sum points the same way as the mean.
    if (values.dim() == 3) {
      values = values.masked_fill(real_elements(values, padded).logical_not(), 0)
                   .sum(1, false, at::kDouble);
    }
    values = values.flatten(1).to(at::kDouble);
    vectors[side] = values.div(values.square().sum(1, true).sqrt().clamp_min(1e-300));
  }
  const std::int64_t width = vectors[Reference].size(1);
  MetricSums sums{.kind = kind};
  if (kind == MetricKind::Cosine) {
    // Half the squared distance keeps its digits, where the cosine is nearly 1.
    const at::Tensor cosines =
        vectors[Reference]
            .sub(vectors[Candidate])
            .square()
            .sum(1)
            .div(-2)
            .add(1)
            .masked_fill(vectors[Reference].any(1).ne(vectors[Candidate].any(1)), 0);
    sums.moments = moments_of({at::ones_like(cosines), cosines}, at::ones_like(cosines, at::kBool));
    return sums;
  }
  if (width > widest_embedding) return std::nullopt;
  for (std::size_t row = 0; row < examples.size(); ++row) {
    if (examples[row] >= most_embeddings) continue;
    for (const Side side : both_sides) {
      const at::Tensor vector =
          vectors[side][static_cast<std::int64_t>(row)].to(at::kFloat).contiguous();
      sums.embeddings[examples[row]][side].assign(vector.const_data_ptr<float>(),
                                                  vector.const_data_ptr<float>() + width);
    }
  }
  return sums;
}

void record_answers(const Predictions& predictions, std::size_t output,
                    const std::vector<std::size_t>& examples, TaskSums& task) {
  const auto& [ours, theirs] = predictions.answers;
  const at::Tensor differs = ours.ne(theirs).logical_and(predictions.counted);
  const at::Tensor rows = differs.any(1).nonzero();
  Answers& answers =
      task.answers.emplace(output, predictions.counted.any(1).sum().item().toUInt64(),
                           static_cast<std::uint64_t>(rows.size(0)));
  for (std::int64_t at = 0;
       at < rows.size(0) && answers.changed_examples.size() < most_changed_examples; ++at) {
    const std::int64_t row = rows[at].item().toLong();
    const std::int64_t position = differs[row].nonzero()[0].item().toLong();
    const auto entry = [&](const at::Tensor& tensor) {
      return tensor[row][position].item().toLong();
    };
    ChangedExample& changed =
        answers.changed_examples.emplace_back(examples.at(static_cast<std::size_t>(row)));
    changed.answers = {entry(ours), entry(theirs)};
    if (predictions.has_positions()) changed.position = position;
    if (predictions.labels.defined()) changed.label = entry(predictions.labels);
  }
  const bool has_few_classes = predictions.classes > 0 && predictions.classes <= most_token_classes;
  if (predictions.labels.defined() && (!predictions.has_positions() || has_few_classes)) {
    task.counts = count_answers(predictions);
  }
}

}  // namespace twinlens
