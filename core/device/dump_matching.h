// Decides which value of a model each tensor of a dump holds.
//
// The model runs on the first sample, and each dumped tensor is compared with the values that its
// name suggests, or with all values if the name tells nothing. A tensor that agrees closely takes
// the value's place at once, so later values are computed from the device's own. Behind a faulty
// kernel nothing agrees. So the earliest doubtful tensor then takes its likeliest place, and the
// model runs again.
#pragma once

#include "core/base/progress.h"
#include "core/device/device_tensors.h"

namespace twinlens {

// Where one dumped tensor belongs.
struct DumpMatch {
  ValueId value = none;  // `none` if it belongs nowhere.
  Reading reading;
  bool is_by_content = false;
  bool is_dequantized = false;
  // Its name is known, but it does not fit: why, to follow that name.
  std::string misfit;
};

// One match for each tensor of `dumped`, which was recorded on `sample`.
std::vector<DumpMatch> match_dump(const PreparedModel& model, const DumpedSample& dumped,
                                  const Sample& sample, const Progress& progress);

// Why the dumped tensor cannot be this computed one, to follow its name.
std::string misfit_text(const DumpedTensor& dumped, const Value& value, const at::Tensor& computed);

}  // namespace twinlens
