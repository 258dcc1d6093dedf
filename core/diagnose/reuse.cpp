#include "core/diagnose/reuse.h"

#include <algorithm>

namespace twinlens {

bool have_same_origin(const Report& a, const Report& b) {
  return std::ranges::equal(
      a.candidates, b.candidates, [](const Comparison& x, const Comparison& y) {
        const std::optional<MeasurementsOrigin>& ours = x.measurements.origin;
        const std::optional<MeasurementsOrigin>& theirs = y.measurements.origin;
        return ours && theirs && ours->without_changes() == theirs->without_changes();
      });
}

bool keep_diagnosis(const Comparison& earlier, Comparison& later) {
  const std::optional<MeasurementsOrigin>& origin = later.measurements.origin;
  if (!earlier.diagnosis.took_extra_runs() || !origin ||
      earlier.diagnosis.origin.measurements != origin->without_changes()) {
    return false;
  }
  later.diagnosis = earlier.diagnosis;
  if (later.is_what_if()) {
    later.diagnosis.sensitivity = {.samples = earlier.diagnosis.sensitivity.samples};
  } else if (earlier.measurements.origin == origin) {
    later.measurements.quantizers = earlier.measurements.quantizers;
  }
  return true;
}

}  // namespace twinlens
