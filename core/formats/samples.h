// The samples of a run. Each is read from disk only when asked for.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/graph/model.h"

namespace twinlens {

// Every method throws Error, naming the file, the cause and the remedy.
class SampleSet {
 public:
  // `path` is a folder of .pt files or one such file. Empty: the model's own example inputs.
  SampleSet(const Model& reference, const std::filesystem::path& path);

  std::size_t size() const { return count_; }
  std::string name(std::size_t index) const;
  // A leaf for each of the reference's inputs, checked against their types.
  Sample read(std::size_t index) const;
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void list_folder(const std::filesystem::path& folder);
  Sample read_whole(std::size_t file) const;

  const Model& reference_;
  std::vector<std::filesystem::path> files_;
  std::size_t count_ = 1;
  std::optional<Sample> stacked_;  // One file that holds `count_` batches.
  std::vector<std::string> warnings_;
};

}  // namespace twinlens
