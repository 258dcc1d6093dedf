// A model as it is deployed, and not as its file defines it: on a device, in ONNX Runtime with its
// optimisations on, or in a 16-bit float type.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/graph/types.h"
#include "core/results/measurement.h"

namespace twinlens {

// How a candidate differs from the file whose graph it has.
struct Deployment {
  enum class Kind : std::uint8_t { Recorded, Runtime, Simulated };

  Kind kind = Kind::Recorded;
  std::string dump;            // For Recorded: the file or folder that the device wrote.
  std::optional<DType> dtype;  // For Simulated.

  // Whether another program computed the results, so that no what-if can change them.
  bool is_device() const { return kind != Kind::Simulated; }
  bool operator==(const Deployment&) const = default;
};

// How one tensor of a dump was taken.
struct RecordedTensor {
  std::string name;   // In the dump.
  std::string value;  // In the model.
  DType dtype = DType::Unknown;
  bool is_by_content = false;  // Its name told nothing.
  bool is_channels_last = false;
  bool is_dequantized = false;
};

// A device's tensor, compared with what the file computes from the device's own earlier tensors.
struct Stretch {
  std::string value;
  Sqnr sqnr;
  Sqnr tolerated;                // The lowest SQNR that rounding explains.
  std::uint64_t mismatched = 0;  // The elements that are NaN or infinite on the device only.
  std::size_t worst_sample = 0;
  bool follows = true;
};

// A layer whose 8-bit products saturate on x86 without VNNI.
struct SaturatingLayer {
  std::string node;
  double sqnr_db = 0;  // Of its sums, estimated on some of its input's rows.
};

// Whether a device computes what the file says.
struct DeviceCheck {
  std::vector<Stretch> stretches;  // In the order in which they run.
  std::vector<RecordedTensor> tensors;
  std::vector<std::string> unmatched;       // The dump's other tensors.
  std::vector<SaturatingLayer> saturating;  // The worst first.
};

// The spacing of float16's smallest numbers.
inline constexpr double float16_step = 6e-8;

// How a pair's tensors, as the float model computes them, fit a 16-bit float type.
struct Headroom {
  double peak = 0;   // The largest magnitude, without attention masks.
  double limit = 0;  // The type's largest number.
  // The values are so small that rounding them leaves an SQNR under 20 dB.
  bool vanishes = false;

  bool overflows() const { return peak > limit; }
  // By how much the values could grow.
  double factor() const { return limit / peak; }
};

// ONNX Runtime's levels of graph optimisation, the lowest first.
enum class OptimisationLevel : std::uint8_t { Disabled, Basic, Extended, All };

}  // namespace twinlens
