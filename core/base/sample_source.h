// Where a run's samples come from.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>

namespace twinlens {

// How a picture becomes an input. The defaults are ImageNet's.
struct PictureRecipe {
  double crop_share = 0.875;  // The shorter side is resized to the model's size over this.
  int size = 224;             // For a model that does not fix its own.
  std::array<double, 3> mean{0.485, 0.456, 0.406};
  std::array<double, 3> deviation{0.229, 0.224, 0.225};
  bool operator==(const PictureRecipe&) const = default;
};

// With neither a path nor random samples: the reference's example inputs.
struct SampleSource {
  std::filesystem::path path;
  std::size_t random_count = 0;
  std::uint64_t seed = 0;
  std::size_t limit = 0;  // Only so many; 0 for all.
  PictureRecipe pictures;

  bool is_example() const { return path.empty() && random_count == 0; }
  bool operator==(const SampleSource&) const = default;
};

}  // namespace twinlens
