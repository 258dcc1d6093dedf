// Runs the reference and its candidates side by side, reducing each pair's tensors to statistics
// as soon as both exist. No activation outlives its sample.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/base/progress.h"
#include "core/match/match.h"
#include "core/report/measurement.h"

namespace twinlens {

struct Contender {
  const PreparedModel* model;  // The reference itself, to run it alone.
  const Matching* matching;
};

struct PairFigures {
  std::vector<Measurement> results;
  std::optional<Measurement> weight;
  bool constants_differ = false;  // Any weight, bias or statistic, by any amount.
};

struct Figures {
  std::vector<PairFigures> pairs;
  std::vector<Measurement> outputs;
};

class Lockstep {
 public:
  Lockstep(const PreparedModel& reference, const std::vector<Contender>& contenders,
           const Progress& progress);
  ~Lockstep();
  Lockstep(const Lockstep&) = delete;
  Lockstep& operator=(const Lockstep&) = delete;

  // One sample, as the reference and then each contender takes it. `advanced` is told the share of
  // it that is done. Throws Error or Cancelled.
  void run(const std::vector<Sample>& samples, const std::function<void(double)>& advanced);

  // Also compares the weights.
  Figures figures(std::size_t contender);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The nodes whose operator cannot be run.
std::vector<NodeId> unrunnable_nodes(const PreparedModel& model);

}  // namespace twinlens
