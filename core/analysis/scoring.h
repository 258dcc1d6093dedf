// What a run is told about metrics and padding.
#pragma once

#include "core/base/error.h"
#include "core/base/metric_choice.h"

namespace twinlens {

// How a run scores its outputs.
struct Scoring {
  MetricOptions metrics;
  bool is_on = false;            // Whether any metric is measured.
  bool requires_labels = false;  // Labels that fit no output are an error, and not only a problem.
  bool adds_stand_in = false;    // The chosen metric's output also gets a KL, if it is logits.
  bool ignore_padding = false;
};

// The labels or a chosen metric do not fit a sample's outputs.
class ScoringError : public Error {
 public:
  using Error::Error;
};

}  // namespace twinlens
