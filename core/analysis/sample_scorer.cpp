#include "core/analysis/sample_scorer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/analysis/metric_terms.h"
#include "core/analysis/output_kind.h"
#include "core/analysis/tensor_statistics.h"
#include "core/analysis/token_mask.h"
#include "core/base/enum_names.h"
#include "core/runtime/tensors.h"

namespace twinlens {
namespace {

using enum MetricKind;

constexpr std::int64_t fewest_classes_for_top5 = 20;
constexpr std::int64_t narrowest_embedding = 16;

const char* needs_text(MetricKind kind) {
  switch (kind) {
    case Accuracy:
    case TokenAccuracy:
      return "a class as the label of each row or token, and an output with a score for each class";
    case Top5Accuracy:
      return "a class as the label of each row or token, and an output with more than five scores";
    case MacroF1:
      return "one class as the label of each row, and an output with a score for each class";
    case Perplexity:
      return "token ids as the first input, and an output of batch, tokens and vocabulary";
    case MeanAbsoluteError:
      return "labels in the shape of an output";
    case Top1Agreement:
    case KlDivergence:
      return "an output with a row for each example, and a score for each class";
    case Cosine:
    case NeighbourRecall:
      return "an output with a vector for each example or token";
    case Psnr:
      break;
  }
  return "an output with a row for each example";
}

bool is_picture(const at::Tensor& values) {
  return values.dim() == 4 && (values.size(1) == 1 || values.size(1) == 3) && values.size(2) > 3 &&
         values.size(3) > 3;
}

class SampleScorer {
 public:
  SampleScorer(const Scoring& scoring, const ScoredSample& sample,
               const Sides<std::vector<at::Tensor>>& outputs,
               const std::vector<std::optional<ScoredLogits>>& known)
      : scoring_(scoring),
        sample_(sample),
        all_outputs_(outputs[Reference]),
        padded_(padded_tokens(sample.reference, sample.inputs, output_prefix(sample.reference))) {
    if (const auto& labels = sample.examples.labels; labels && !is_complex(labels->dtype)) {
      labels_ = view_of(*labels).to(is_floating(labels->dtype) ? at::kDouble : at::kLong);
    }
    const std::string name = std::string(output_prefix(sample.reference)) + "input_ids";
    tokens_ = input_named(sample.reference, sample.inputs, name);
    const auto* first =
        sample.inputs.empty() ? nullptr : std::get_if<StoredTensor>(sample.inputs.data());
    if (!tokens_.defined() && first != nullptr && first->sparse_parts.empty()) {
      tokens_ = view_of(*first);
    }
    for (std::size_t at = 0; at < outputs[Reference].size(); ++at) {
      add_output(at, at < outputs[Candidate].size() ? outputs[Candidate][at] : at::Tensor(),
                 at < known.size() ? known[at] : std::nullopt);
    }
    // A hidden state may fit the labels too, but scores are what they are for.
    std::ranges::stable_partition(
        outputs_, [](const TaskOutput& each) { return each.is_logits || each.is_probability; });
  }

  TaskSums score() {
    for (const MetricChoice& choice : scoring_.metrics.chosen) add_chosen(choice);
    if (scoring_.metrics.chosen.empty()) add_defaults();
    return std::move(task_);
  }

 private:
  void add_output(std::size_t index, const at::Tensor& candidate,
                  const std::optional<ScoredLogits>& known) {
    const at::Tensor& reference = all_outputs_[index];
    if (!reference.defined() || !candidate.defined() || reference.sizes() != candidate.sizes()) {
      has_lost_output_ = true;
      return;
    }
    if (reference.dim() == 0 || reference.numel() == 0 || reference.is_complex() ||
        reference.size(0) != std::ssize(sample_.examples.numbers)) {
      return;
    }
    const Graph& graph = sample_.reference.graph;
    TaskOutput output{index,
                      {dense_values(reference), dense_values(candidate)},
                      is_logits(graph, graph.outputs[index]),
                      is_probability(graph, graph.outputs[index]),
                      known};
    if (output.values[Reference].is_floating_point() ==
        output.values[Candidate].is_floating_point()) {
      outputs_.push_back(std::move(output));
    }
  }

  // Hugging Face's causal language models take their own input as labels, and shift it themselves.
  bool labels_are_inputs() const {
    return labels_.defined() && tokens_.defined() && !tokens_.is_floating_point() &&
           tokens_.dim() == 2 && labels_.sizes() == tokens_.sizes() &&
           labels_.eq(tokens_.to(at::kLong)).logical_or(is_ignored()).all().item().toBool();
  }

  at::Tensor is_ignored() const { return labels_.eq(scoring_.metrics.ignored_label); }

  // The first label that is none of the classes.
  static std::optional<std::int64_t> stray_label(const Predictions& predictions) {
    if (!predictions.labels.defined() || predictions.classes == 0) return std::nullopt;
    const at::Tensor& labels = predictions.labels;
    const at::Tensor stray = labels.masked_select(
        labels.lt(0).logical_or(labels.ge(predictions.classes)).logical_and(predictions.counted));
    return stray.numel() == 0 ? std::nullopt : std::optional(stray[0].item().toLong());
  }

  std::optional<Predictions> predictions_for(MetricKind kind, TaskOutput& output, bool is_asked) {
    if (kind == Top1Agreement || kind == KlDivergence) {
      return unlabelled_predictions(output, padded_);
    }
    std::optional<Predictions> predictions;
    if (kind == Perplexity || (labels_are_inputs() && output.is_logits)) {
      predictions = next_token_predictions(output, tokens_, padded_);
      if (predictions && labels_are_inputs()) {
        predictions->counted.logical_and_(is_ignored().logical_not().roll(-1, 1));
      }
    } else if (labels_.defined()) {
      predictions =
          labelled_predictions(output, labels_, padded_, scoring_.metrics.ignored_label, is_asked);
    }
    if (!predictions) return predictions;
    const std::optional<std::int64_t> stray = stray_label(*predictions);
    if (!stray) return predictions;
    if (stray_text_.empty()) {
      stray_text_ = fmt::format(
          "The {} {} is not among the classes of output {}, which are 0 to {}. Number the classes "
          "from 0, or give --ignore-label for a label to leave out.",
          kind == Perplexity ? "token" : "label", *stray, output.index, predictions->classes - 1);
    }
    return std::nullopt;
  }

  bool keep(std::optional<MetricSums> sums, const TaskOutput& output) {
    if (!sums) return false;
    sums->output = output.index;
    const bool is_new = std::ranges::none_of(task_.metrics, [&](const MetricSums& each) {
      return each.kind == sums->kind && each.output == output.index;
    });
    if (is_new) task_.metrics.push_back(std::move(*sums));
    return true;
  }

  bool keep(MetricKind kind, const Predictions& predictions, const TaskOutput& output) {
    if (!keep(prediction_sums(kind, predictions), output)) return false;
    if (!task_.answers && !scoring_.adds_stand_in) {
      record_answers(predictions, output.index, sample_.examples.numbers, task_);
    }
    return true;
  }

  // Measures the metric on this output, if it fits.
  bool add(MetricKind kind, TaskOutput& output) {
    if (kind == Cosine || kind == NeighbourRecall) {
      return keep(embedding_sums(kind, output, padded_, sample_.examples.numbers), output);
    }
    if (kind == MeanAbsoluteError || kind == Psnr) {
      return (labels_.defined() && keep(error_sums(kind, output, labels_, padded_), output)) ||
             (kind == Psnr && keep(error_sums(kind, output, {}, padded_), output));
    }
    const std::optional<Predictions> predictions = predictions_for(kind, output, true);
    if (!predictions || !keep(kind, *predictions, output)) return false;
    if (scoring_.adds_stand_in) keep(prediction_sums(KlDivergence, *predictions), output);
    return true;
  }

  bool is_named(const TaskOutput& output, const std::string& name) const {
    return name == std::to_string(output.index) ||
           name == sample_.reference.graph.output_slots.at(output.index).name;
  }

  void add_chosen(const MetricChoice& choice) {
    for (TaskOutput& output : outputs_) {
      if ((choice.output.empty() || is_named(output, choice.output)) && add(choice.kind, output)) {
        return;
      }
    }
    refuse(fmt::format("The metric {}{} needs {}. {} {}", enum_name(choice.kind),
                       choice.output.empty() ? "" : " of output " + choice.output,
                       needs_text(choice.kind), shapes_text(),
                       "Choose another metric or output, or give --labels."),
           true);
  }

  void add_defaults() {
    if (labels_.defined()) {
      for (TaskOutput& output : outputs_) {
        if (add_labelled(output)) return;
      }
      refuse("The labels fit no output. " + shapes_text() +
                 " Give a class for each row or token, or targets in the shape of an output.",
             scoring_.requires_labels);
    }
    for (TaskOutput& output : outputs_) {
      if (add_unlabelled(output)) return;
    }
  }

  bool add_labelled(TaskOutput& output) {
    if (labels_are_inputs() && output.is_logits && add(Perplexity, output)) return true;
    if (const std::optional<Predictions> predictions = predictions_for(Accuracy, output, false)) {
      keep(predictions->has_positions() ? TokenAccuracy : Accuracy, *predictions, output);
      if (predictions->has_positions()) return true;
      if (predictions->classes >= fewest_classes_for_top5) keep(Top5Accuracy, *predictions, output);
      return keep(MacroF1, *predictions, output);
    }
    if (is_picture(output.values[Reference])) {
      keep(error_sums(Psnr, output, labels_, padded_), output);
    }
    return add(MeanAbsoluteError, output);
  }

  bool add_unlabelled(TaskOutput& output) {
    const at::Tensor& values = output.values[Reference];
    const std::string& name = sample_.reference.graph.output_slots.at(output.index).name;
    const bool is_embedding = name.find("embed") != std::string::npos;
    if (is_picture(values)) return add(Psnr, output);
    if (output.is_probability && !has_classes(values)) return false;
    if ((output.is_logits || output.is_probability) && !is_embedding) {
      return values.is_floating_point() && add(Top1Agreement, output) && add(KlDivergence, output);
    }
    const bool has_tokens = values.dim() == 3 && tokens_.defined() &&
                            !tokens_.is_floating_point() &&
                            values.sizes().slice(0, 2) == tokens_.sizes();
    if ((values.dim() != 2 && !has_tokens) || values.size(-1) < narrowest_embedding ||
        !add(Cosine, output)) {
      return false;
    }
    add(NeighbourRecall, output);
    return true;
  }

  // A softmax's results add up to 1, and a sigmoid's do not.
  static bool has_classes(const at::Tensor& probabilities) {
    return probabilities.dim() <= 3 &&
           probabilities.sum(-1, false, at::kDouble).sub(1).abs().lt(0.02).all().item().toBool();
  }

  std::string shapes_text() const {
    constexpr std::size_t most_listed = 4;
    std::vector<std::string> shapes;
    for (const at::Tensor& output :
         std::span(all_outputs_).first(std::min(all_outputs_.size(), most_listed))) {
      shapes.push_back(output.defined() ? shape_text(output.sizes().vec()) : "unknown");
    }
    return fmt::format("The outputs have the shapes {}, and {}.", fmt::join(shapes, ", "),
                       labels_.defined() ? "the labels " + shape_text(labels_.sizes().vec())
                                         : "there are no labels");
  }

  // An output that did not run is no fault of the labels or of the choice.
  void refuse(const std::string& why, bool is_error) {
    if (has_lost_output_) {
      task_.problem = "An output could not be compared.";
      return;
    }
    task_.problem = stray_text_.empty() ? why : stray_text_;
    if (is_error) throw ScoringError(task_.problem);
  }

  const Scoring& scoring_;
  const ScoredSample& sample_;
  const std::vector<at::Tensor>& all_outputs_;  // The reference's.
  at::Tensor padded_;
  at::Tensor labels_;
  at::Tensor tokens_;
  std::vector<TaskOutput> outputs_;
  bool has_lost_output_ = false;
  std::string stray_text_;
  TaskSums task_{.samples = 1};
};

}  // namespace

TaskSums score_sample(const Scoring& scoring, const ScoredSample& sample,
                      const Sides<std::vector<at::Tensor>>& outputs,
                      const std::vector<std::optional<ScoredLogits>>& known) {
  if (!scoring.is_on) return {};
  TaskSums task = SampleScorer(scoring, sample, outputs, known).score();
  if (const at::Tensor padded = padded_tokens(sample.reference, sample.inputs); padded.defined()) {
    task.tokens = static_cast<std::uint64_t>(padded.numel());
    task.padded_tokens = padded.sum().item().toUInt64();
  }
  return task;
}

}  // namespace twinlens
