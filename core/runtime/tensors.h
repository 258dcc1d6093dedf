// Converts between the IR's types and LibTorch's tensors.
#pragma once

#include <ATen/core/Tensor.h>

#include "core/graph/stored_tensor.h"

namespace twinlens {

c10::ScalarType scalar_type(DType dtype);
DType dtype_of(c10::ScalarType type);

// Shares the file's memory, which is read-only: clone it before an operator can write to it.
at::Tensor view_of(const StoredTensor& stored);

// Keeps a dense tensor alive, and describes it.
StoredTensor stored_from(const at::Tensor& tensor);

// Drops LibTorch's warnings on this thread, which speak of C++ and not of the user's model.
class QuietScope {
 public:
  QuietScope() : guard_(&handler_) {}

 private:
  struct Handler : c10::WarningHandler {
    void process(const c10::Warning& /*warning*/) override {}
  };
  Handler handler_;
  c10::WarningUtils::WarningHandlerGuard guard_;
};

}  // namespace twinlens
