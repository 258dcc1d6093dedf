// The small chart on a finding's card, as bars that any painter can draw.
#pragma once

#include <string>
#include <vector>

#include "core/results/report.h"

namespace twinlens {

// A row of bars with no axes. Heights and positions are shares of the chart, from 0 to 1.
struct Evidence {
  struct Bar {
    double height = 0;
    bool is_marked = false;  // The bar shows the fault.
  };
  std::vector<Bar> bars;       // Empty if there is nothing to chart.
  std::vector<double> limits;  // Where a quantizer's range ends, from the left.
  std::string caption;         // What the bars are: "Largest value of each channel".
};

// The chart that shows this finding's cause best. `comparison` must hold the candidate's own
// measurements; under a what-if they show something else, and the chart is empty.
Evidence evidence_of(const Finding& finding, const Comparison& comparison);

}  // namespace twinlens
