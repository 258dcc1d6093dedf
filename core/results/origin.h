// What each result was computed from. Whether a result is stale, can be reused or can be merged
// with another is decided by comparing these.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "core/base/hash.h"
#include "core/base/index.h"
#include "core/base/metric_choice.h"

namespace twinlens {

// What a structure depends on.
struct StructureOrigin {
  Sides<Hash> models;  // The two files' bytes, and any deployment. A dump counts by its path.
  Hash matching;       // The rules file, and the pairs that the user made.
  Hash changes;        // The what-if; the default for the file as it is.

  bool operator==(const StructureOrigin&) const = default;
};

// What measurements depend on.
struct MeasurementsOrigin {
  StructureOrigin structure;
  Hash samples;                  // The tensors that the models were given, in order.
  std::string quantized_engine;  // Empty unless one of the two models uses int8 kernels.

  // The origin that the same run would have with no what-if.
  MeasurementsOrigin without_changes() const {
    MeasurementsOrigin plain = *this;
    plain.structure.changes = {};
    return plain;
  }

  bool operator==(const MeasurementsOrigin&) const = default;
};

// What a diagnosis tries to improve.
struct Objective {
  // The only output that counts. With none, a quantizer is judged by the output that it harms most,
  // and a recipe by the worst output.
  std::optional<std::size_t> output;
  // The metric that counts, on that output or on the first that has it. Gains then go by the KL
  // divergence, if the output is logits.
  std::optional<MetricKind> metric;

  bool operator==(const Objective&) const = default;
};

// What a diagnosis depends on.
struct DiagnosisOrigin {
  std::optional<MeasurementsOrigin> measurements;  // Absent in a report that does not record it.
  Objective objective;
};

}  // namespace twinlens
