// Runs a whole ONNX model in ONNX Runtime, as it is deployed.
#pragma once

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "core/results/deployment.h"

namespace twinlens {

class NamedSession;

using NamedTensors = std::map<std::string, at::Tensor>;

// Any thread may use it. Its functions throw what ONNX Runtime throws.
class OptimisedSession {
 public:
  // Opens a file with ONNX Runtime's default level.
  explicit OptimisedSession(const std::filesystem::path& file);
  // Opens a serialised model.
  OptimisedSession(const std::string& model, OptimisationLevel level);

  // Returns the outputs that are tensors.
  NamedTensors run(const NamedTensors& inputs) const;

 private:
  std::shared_ptr<const NamedSession> session_;
};

// The model as ONNX Runtime rewrites it at this level. Both are serialised.
std::string optimised_model(const std::string& model, OptimisationLevel level);

}  // namespace twinlens
