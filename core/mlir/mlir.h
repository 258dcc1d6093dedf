// Writes the IR as text in torch-mlir's Torch dialect. docs/mlir.md describes the translation.
#pragma once

#include "core/base/atomic_file.h"
#include "core/base/error.h"
#include "core/base/progress.h"
#include "core/graph/model.h"

namespace twinlens::mlir {

// Thrown if the dialect cannot express a node. The message names the node and the reason.
class UnsupportedNode : public Error {
 public:
  using Error::Error;
};

// The values that the written function takes and returns, in order.
struct Signature {
  std::vector<ValueId> parameters;
  std::vector<ValueId> results;
};

// Writes the model to `sink` as an MLIR module. Given `part`, it writes only those nodes and the
// constants and sizes that they need. With `weights_as_arguments`, weights become parameters of the
// function instead of embedded data. If a node cannot be expressed, it throws before writing
// anything.
Signature write_mlir(const Model& model, const std::optional<std::vector<NodeId>>& part,
                     bool weights_as_arguments, const Sink& sink, const Progress& progress);

}  // namespace twinlens::mlir
