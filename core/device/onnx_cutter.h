// Cuts stretches out of an ONNX file, as models of their own.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/device/optimised_session.h"

namespace twinlens {

// One stretch of a file.
struct OnnxCut {
  std::string model;                // Serialised, with its weights inside.
  std::vector<std::string> inputs;  // In the model's order.
};

class OnnxCutter {
 public:
  // The file must have been read as a model before.
  explicit OnnxCutter(const std::string& path);
  ~OnnxCutter();

  // The nodes that compute `outputs` from weights and from those of `inputs` that they need. The
  // tensors give the types and shapes. Throws Error if the stretch is too large for one file.
  OnnxCut cut(const NamedTensors& inputs, const NamedTensors& outputs) const;

 private:
  struct File;
  std::unique_ptr<File> file_;
};

// The operators of the second serialised model that the first lacks, each once.
std::vector<std::string> new_operators(const std::string& before, const std::string& after);

}  // namespace twinlens
