// Runs the reference and its candidates side by side, and reduces each pair's tensors to statistics
// as soon as both exist. No activation outlives its sample.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/analysis/device.h"
#include "core/analysis/scoring.h"
#include "core/base/progress.h"
#include "core/graph/examples.h"
#include "core/match/match.h"
#include "core/results/change.h"
#include "core/results/difference.h"
#include "core/results/run_sums.h"

namespace twinlens {

// One candidate of a run, and what to measure on it.
struct CandidateSetup {
  // A module whose local error is measured as a whole.
  struct Module {
    std::string path;
    std::vector<std::size_t> pairs;  // In order.
  };

  const PreparedModel* model;  // The reference itself, to run the reference alone.
  const Matching* matching;
  bool local = false;       // Whether to measure each pair's local error.
  bool quantizers = false;  // Whether to measure each quantizer. It needs `local`.
  std::vector<Module> modules;
  ChangeSet changes;
  const Device* device = nullptr;  // If there is one, its tensors take the place of the model's.
};

// How the stored tensors of one pair compare.
struct WeightComparison {
  std::optional<Measurement> weight;       // The main weights, where both sides have one.
  std::vector<ConstantsDiffer> differing;  // Every other constant that differs, by any amount.
};

// How the stored tensors of two models compare.
struct StoredComparison {
  std::vector<WeightComparison> pairs;
  std::vector<std::size_t> outputs;  // The outputs that are constants, and differ.
};

// One thread's run of the reference and all its candidates.
class Lockstep {
 public:
  // Throws Error if a candidate's changes cannot be made.
  Lockstep(const PreparedModel& reference, const std::vector<CandidateSetup>& setups,
           const Scoring& scoring, const Progress& progress);
  Lockstep(Lockstep&& other) noexcept;
  Lockstep& operator=(Lockstep&& other) noexcept;
  ~Lockstep();

  // A run of the same models with no statistics yet, for other samples on another thread. The two
  // share their decoded weights.
  Lockstep fork() const;

  // Runs one sample, which is given as the reference takes it and then as each candidate does.
  // `advanced` is told the share of the sample that is done. Throws Error or Cancelled.
  void run(const std::vector<Sample>& samples, const Examples& examples, std::size_t index,
           const std::function<void(double)>& advanced);

  // Each candidate's sums over the samples so far.
  std::vector<CandidateSums> sums() const;
  // Adds the sums that a fork or a shard has of other samples. Throws Damaged if they do not fit.
  void merge(const std::vector<CandidateSums>& other);

  // Compares the weights of each of a candidate's pairs. It needs no sample.
  StoredComparison compare_weights(std::size_t candidate);

  // A candidate's figures over the samples so far.
  Measurements measurements(std::size_t candidate);
  // The sums behind a candidate's metrics, over the samples so far.
  const TaskSums& task(std::size_t candidate) const;
  // The types of the reference's and this candidate's tensors, where their files give none.
  const Sides<TypesByName>& seen_types(std::size_t candidate) const;

 private:
  struct State;
  explicit Lockstep(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// How many bytes of decoded weights the models of one run may keep between samples. Weights beyond
// that are decoded at each use.
inline constexpr std::size_t decoded_weight_budget = std::size_t{512} << 20U;

}  // namespace twinlens
