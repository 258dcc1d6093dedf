// Rounds a weight, whose output channels come first, to a file's format.
#pragma once

#include "core/rewrite/model_edits.h"

namespace twinlens {

// Rounds each value to its nearest level. With `importance`, which broadcasts over the weight, each
// scale is the one with the least weighted error; without it, the scale covers all values.
NewWeight rounded_weight(const at::Tensor& weight, const WeightFormat& format,
                         const at::Tensor& importance = {});

// Rounds one input's column at a time, and moves its error into the columns that are still in
// float, so that the layer's outputs err least (GPTQ, by Frantar et al., 2022). `moments` holds the
// products of the layer's inputs with each other: a matrix for each group of a convolution.
NewWeight compensated_weight(const at::Tensor& weight, const WeightFormat& format,
                             const at::Tensor& moments);

}  // namespace twinlens
