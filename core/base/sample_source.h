// Where a run's samples come from, and how they are scored.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include "core/base/metric_choice.h"

namespace twinlens {

// The filter that resizes an image.
enum class Interpolation : std::uint8_t { Bilinear, Bicubic };

// What happens to an image of another aspect ratio than the model's input, by timm's names.
enum class CropMode : std::uint8_t {
  Center,  // The longer side is cropped.
  Squash,  // The image is stretched.
  Border,  // The shorter side is padded with the mean colour.
};

// The preprocessing that turns an image into a model input: resize, centre crop and normalise. The
// defaults are the usual ones for ImageNet.
struct PicturePreprocessing {
  // The fraction of the resized image's shorter side that the crop keeps.
  double crop_share = 0.875;
  int size = 224;  // The crop's height and width, if the model does not fix them.
  // The mean and standard deviation of red, green and blue, for pixel values from 0 to 1.
  std::array<double, 3> mean{0.485, 0.456, 0.406};
  std::array<double, 3> deviation{0.229, 0.224, 0.225};
  Interpolation interpolation = Interpolation::Bilinear;
  CropMode crop_mode = CropMode::Center;

  bool operator==(const PicturePreprocessing&) const = default;
};

// The user's choice of samples: files, random data or, if neither is given, the example inputs
// saved with the reference.
struct SampleSource {
  std::filesystem::path path;    // A sample file, or a folder of sample files.
  std::size_t random_count = 0;  // If positive, this many random samples are used instead.
  std::uint64_t seed = 0;        // The seed for random samples.
  std::size_t limit = 0;         // Use at most this many samples; 0 uses all.
  PicturePreprocessing pictures;
  std::filesystem::path labels;  // If it is empty, labels are sought in the samples.
  MetricOptions metrics;
  bool ignore_padding = false;  // Leave padded positions out of every layer's figures.

  // Whether the only sample is the reference's example inputs.
  bool is_example() const { return path.empty() && random_count == 0; }
  bool operator==(const SampleSource&) const = default;
};

}  // namespace twinlens
