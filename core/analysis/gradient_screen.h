// Estimates what every quantizer adds to the outputs' noise, from one backward pass for each
// sample.
#pragma once

#include <memory>

#include "core/analysis/screen_goal.h"
#include "core/base/progress.h"
#include "core/match/match.h"

namespace twinlens {

// Multiplies the error that each pair makes itself by the reference's gradient at that pair.
class GradientScreen {
 public:
  // `own_noise` is each quantizer's own noise over its signal. Quantizers whose errors cannot be
  // told apart, such as a layer's weight and its dynamic input, share an estimate in that ratio.
  GradientScreen(const Models& models, const Matching& matching, const ScreenGoal& goal,
                 std::vector<double> own_noise, const Progress& progress);
  ~GradientScreen();
  GradientScreen(const GradientScreen&) = delete;
  GradientScreen& operator=(const GradientScreen&) = delete;

  // Throws Error where an operator has no gradient.
  void add(const Sides<Sample>& sample, std::size_t index);

  // Each quantizer's estimated share of the noise; absent where the gradient did not reach it.
  std::vector<std::optional<double>> shares() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace twinlens
