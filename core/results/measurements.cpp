#include "core/results/measurements.h"

#include <algorithm>

namespace twinlens {

ClippingSums& ClippingSums::operator+=(const ClippingSums& other) {
  elements += other.elements;
  clipped += other.clipped;
  noise += other.noise;
  clipping_noise += other.clipping_noise;
  return *this;
}

void QuantizerFigures::set_clipping(const ClippingSums& sums) {
  clipping_sums = sums;
  clipped_share = static_cast<double>(sums.clipped) / static_cast<double>(sums.elements);
  clipping_share = sums.noise > 0 ? std::clamp(sums.clipping_noise / sums.noise, 0.0, 1.0) : 0;
}

const PairMeasurements& Measurements::of_pair(std::size_t pair) const {
  static const PairMeasurements unmeasured;
  return pair < pairs.size() ? pairs[pair] : unmeasured;
}

const QuantizerFigures& Measurements::of_quantizer(std::size_t quantizer) const {
  static const QuantizerFigures unmeasured;
  return quantizer < quantizers.size() ? quantizers[quantizer] : unmeasured;
}

const Measurement* Measurements::of_output(std::size_t output) const {
  return output < outputs.size() ? &outputs[output] : nullptr;
}

bool Measurements::has_local() const {
  return std::ranges::any_of(pairs,
                             [](const PairMeasurements& pair) { return pair.local.has_value(); });
}

}  // namespace twinlens
