// Reads the files that a device's tools write. docs/devices.md lists the forms.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/graph/stored_tensor.h"

namespace twinlens {

// One tensor, as the dump has it.
struct DumpedTensor {
  std::string name;
  StoredTensor tensor;
  bool is_raw = false;  // The file has no header, so `tensor` is its bytes.
};

using DumpedSample = std::vector<DumpedTensor>;

// The tensors of each sample. Its functions throw Error, naming the file.
class Dump {
 public:
  // `samples` tells a folder of one sample's tensors from a folder with one tensor for each sample.
  Dump(const std::filesystem::path& path, std::size_t samples);

  std::size_t size() const { return loaded_.empty() ? entries_.size() : loaded_.size(); }
  // The file or folder of one sample, for messages.
  std::string name(std::size_t index) const;
  DumpedSample read(std::size_t index) const;
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  std::vector<std::filesystem::path> entries_;  // One for each sample, unless they are loaded.
  std::vector<DumpedSample> loaded_;
  std::vector<std::string> warnings_;
};

}  // namespace twinlens
