// What a backward pass through the reference is to say about its outputs.
#pragma once

#include <cstdint>
#include <vector>

#include "core/results/diagnosis.h"

namespace twinlens {

// The direction in which the outputs are differentiated.
enum class Probe : std::uint8_t {
  // The candidate's own error. A gradient times an error inside the model is then that error's part
  // of the output's noise. It shows a culprit in a single sample.
  Error,
  // A random one. The square of that product is then the noise that the error would make alone,
  // which ranks many small errors better.
  Random,
};

// The outputs that count, and how.
struct ScreenGoal {
  // One output or part, and the factor for its squared error.
  struct Place {
    OutputPlace place;
    double weight = 1;
  };

  std::vector<Place> places;
  bool by_divergence = false;  // The places are logits, and their KL divergence counts.
  bool ignore_padding = false;
  Probe probe = Probe::Error;
};

}  // namespace twinlens
