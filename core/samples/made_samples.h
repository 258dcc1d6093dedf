// Samples that are computed instead of being read as they lie.
#pragma once

#include <span>

#include "core/base/picture_decoder.h"
#include "core/base/sample_source.h"
#include "core/graph/model.h"

namespace twinlens {

// Resized, cropped in the centre and normalised as torchvision would: a batch of one.
// Throws Error, without the file's name.
Sample picture_sample(const Pixels& pixels, const PictureRecipe& recipe, const Model& model);

// Real numbers are standard normal, and token ids uniform over their embedding's rows. Masks are
// all ones. Other integers may be offsets or lengths, so they are those of the example inputs.
Sample random_sample(const Model& model, std::uint64_t seed, std::size_t index);

// Along the first axis.
Sample concatenated(std::span<const Sample> pieces, const std::string& name);

}  // namespace twinlens
