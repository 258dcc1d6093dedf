// One candidate's part in a lockstep run.
#pragma once

#include "core/analysis/graph_editor.h"
#include "core/analysis/lockstep.h"
#include "core/analysis/output_statistics.h"
#include "core/analysis/padding_tracker.h"
#include "core/analysis/quantizer_statistics.h"
#include "core/analysis/sample_scorer.h"
#include "core/analysis/seen_types.h"

namespace twinlens {

// Runs a candidate just as far as the reference has got, and keeps its statistics.
class CandidateRun {
 public:
  // With no interpreter of its own, it measures the reference against itself.
  CandidateRun(CandidateSetup setup, const PreparedModel& reference, Interpreter& reference_run,
               std::optional<Interpreter> own);
  CandidateRun(const CandidateRun&) = delete;
  CandidateRun& operator=(const CandidateRun&) = delete;
  ~CandidateRun() = default;

  const CandidateSetup& setup() const { return setup_; }

  // An interpreter of the same candidate for another thread, if this run has one of its own.
  std::optional<Interpreter> fork();

  // Begins a sample.
  void start(const Sample& sample, std::size_t index);

  // Runs the candidate up to the counterpart of this value of the reference, and compares the two.
  // The reference is paused, so its tensor needs no copy.
  void compare_with(ValueId value, const at::Tensor& reference, const Padding& padding);

  // Runs the candidate to its end, compares its outputs with these, and scores both.
  void finish(const std::vector<at::Tensor>& reference, const PaddingTracker& padding,
              const Scoring& scoring, const ScoredSample& sample);

  // As Lockstep's functions of the same names.
  CandidateSums sums() const;
  void merge(const CandidateSums& other);
  StoredComparison compare_weights(const Progress& progress);
  Measurements measurements(const Progress& progress);
  const TaskSums& task() const { return task_; }
  const Sides<TypesByName>& seen_types() const { return seen_types_; }

 private:
  // One result of one pair.
  struct ComparedValue {
    ValueId value = none;  // The candidate's.
    TensorStatistics statistics;
    std::vector<std::size_t> locals;  // The local errors that are measured at this value.
  };

  // The error that a pair or a module makes itself.
  struct LocalError {
    std::optional<ReferenceSubgraph> subgraph;
    TensorStatistics statistics{TensorStatistics::Detail::Figures};
    // An int8 kernel never shows its result before rounding, so the subgraph's result stands for
    // the input of this quantizer.
    std::size_t kernel = none;
    // The kernel's rounded weight, which the subgraph takes for that, so that the weight's error is
    // not charged to the result's quantizer.
    std::optional<ReferenceSubgraph::Replaced> kernel_weight;
  };

  void add_compared_values();
  void add_local(const std::vector<std::size_t>& pairs, LocalError& local);
  void add_quantizer_statistics();
  void produced(ValueId value, const at::Tensor& tensor);
  void measure_quantizer(std::size_t index, ValueId value, const at::Tensor& tensor);
  void measure_local(std::size_t index, const at::Tensor& candidate, const Padding& padding);
  QuantizerFigures quantizer_figures(std::size_t index);
  Interpreter& interpreter() { return run_ ? run_->interpreter() : reference_; }
  const Graph& graph(Side side) const { return models_[side]->graph(); }

  CandidateSetup setup_;
  Models models_;
  Interpreter& reference_;
  std::optional<WatchedRun> run_;
  GraphEditor editor_;
  GraphEditor::Replacements replacements_;
  std::size_t sample_ = 0;
  std::vector<bool> is_shown_;  // By value of the candidate: false where a device hides it.
  Sides<TypesByName> seen_types_;

  std::vector<ComparedValue> compared_;
  // For each value of the reference, and of the candidate, its index in `compared_` or `none`.
  std::vector<std::size_t> compared_at_;
  std::vector<std::size_t> awaited_;
  std::vector<OutputStatistics> outputs_;
  TaskSums task_;
  std::vector<LocalError> locals_;  // For each pair, and then for each module.
  std::vector<QuantizerStatistics> quantizers_;
  std::unordered_multimap<ValueId, std::size_t> quantizers_giving_;
  // The candidate's tensors that were produced before the reference's counterparts. A loop produces
  // a value once in each round.
  std::multimap<ValueId, at::Tensor> waiting_;
};

}  // namespace twinlens
