// Reads a file of labels, and fits it to the samples.
#pragma once

#include <filesystem>
#include <span>

#include "core/graph/stored_tensor.h"

namespace twinlens {

// The examples that labels are for.
struct LabelledRows {
  std::filesystem::path source;  // The samples' file or folder.
  std::int64_t total = 0;
  std::int64_t used = 0;  // Only the first so many are run, so these labels are enough too.
  std::span<const std::filesystem::path> files;  // Set if each example is a file of its own.
};

// The labels, with a row for each example. They come from an array in any sample format, or from
// text. A table with a column of file names may be in any order. Throws Error, naming the file.
StoredTensor read_labels(const std::filesystem::path& path, const LabelledRows& rows);

}  // namespace twinlens
