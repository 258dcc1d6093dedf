// Runs the reference and its candidates side by side, reducing each pair's tensors to statistics
// as soon as both exist. No activation outlives its sample.
#pragma once

#include <memory>
#include <vector>
#include "core/analysis/figures.h"
#include "core/base/progress.h"
#include "core/match/match.h"
#include "core/report/intervention.h"

namespace twinlens {

struct Contender {
  const PreparedModel* model;  // The reference itself, to run it alone.
  const Matching* matching;
  bool local = false;
  bool quantizers = false;                         // Needs `local`.
  std::vector<std::vector<std::size_t>> sections;  // Runs of pairs to shadow as a whole.
  Intervention intervention;
};

class Lockstep {
 public:
  // Throws Error for an intervention that cannot be made.
  Lockstep(const PreparedModel& reference, const std::vector<Contender>& contenders,
           const Progress& progress);
  // For other samples, on another thread. The two share their decoded weights.
  Lockstep twin() const;
  Lockstep(Lockstep&& other) noexcept;
  Lockstep& operator=(Lockstep&& other) noexcept;
  ~Lockstep();

  // One sample, as the reference and then each contender takes it. `advanced` is told the share of
  // it that is done. Throws Error or Cancelled.
  void run(const std::vector<Sample>& samples, std::size_t index,
           const std::function<void(double)>& advanced);
  // Takes over a twin's figures, but for those of quantizers.
  void merge(const Lockstep& twin);

  // Also compares the weights.
  Figures figures(std::size_t contender);

 private:
  struct State;
  explicit Lockstep(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// Shared by the models of a run. Weights beyond it are decoded at each use.
inline constexpr std::size_t decoded_weight_budget = std::size_t{512} << 20U;

}  // namespace twinlens
