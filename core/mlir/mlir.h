// Writes the IR as text in torch-mlir's Torch dialect. docs/mlir.md says what becomes of what.
#pragma once

#include "core/base/atomic_file.h"
#include "core/base/error.h"
#include "core/base/progress.h"
#include "core/graph/model.h"

namespace twinlens::mlir {

// Names the node that cannot be expressed, and says why.
class Refusal : public Error {
 public:
  using Error::Error;
};

// With `part`, only those nodes and the constants behind them. A Refusal comes before the sink
// has been given anything.
void write_mlir(const Model& model, const std::optional<std::vector<NodeId>>& part,
                bool weights_as_arguments, const Sink& sink, const Progress& progress);

}  // namespace twinlens::mlir
