// Lists the sample files in a folder, or in its class folders.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace twinlens {

// What a folder of samples holds.
struct SampleFolder {
  std::vector<std::filesystem::path> files;  // In name order, with numbers by their value.
  // For class folders: their names, numbered as torchvision's ImageFolder numbers them, and the
  // class of each file.
  std::vector<std::string> class_names;
  std::vector<std::int64_t> classes;
  std::filesystem::path labels;       // A file beside the samples that is named for labels, if any.
  std::vector<std::string> warnings;  // About what was left out.
};

// Subfolders are read only if the folder itself holds no sample. The file `labels` is left out.
// Throws Error if no sample is found.
SampleFolder list_samples(const std::filesystem::path& folder, const std::filesystem::path& labels);

}  // namespace twinlens
