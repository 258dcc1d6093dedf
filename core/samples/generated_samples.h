// Samples that are computed and not read directly: from images, at random, by batching or by
// casting.
#pragma once

#include <span>

#include "core/base/picture_decoder.h"
#include "core/base/sample_source.h"
#include "core/graph/model.h"

namespace twinlens {

// Turns an image into a batch of one for the model: resized, centre-cropped and normalised as
// torchvision and timm do. Throws Error, without the file's name, if the model does not take
// images.
Sample picture_sample(const Pixels& pixels, const PicturePreprocessing& recipe, const Model& model);

// The random sample number `index` for this seed. Floats are standard normal, and token ids are
// uniform over their embedding's rows. Masks are all ones, except that a floating-point mask keeps
// its example value. Other integers may be offsets or lengths, so they keep their example values.
Sample random_sample(const Model& model, std::uint64_t seed, std::size_t index);

// Joins samples into one batch along the first axis. Throws Error, starting with `name`, if their
// other axes differ.
Sample concatenated(std::span<const Sample> pieces, const std::string& name);
StoredTensor concatenated(std::span<const StoredTensor> pieces, const std::string& name);

// The tensor with its first two axes made one.
StoredTensor with_batches_joined(const StoredTensor& tensor);

// The sample with each tensor of integers or booleans cast to the type that the model declares, and
// each tensor of whole floats likewise, where that changes no value.
Sample with_lossless_casts(Sample sample, const Model& model);

}  // namespace twinlens
