// Converts between the IR's types and LibTorch's tensors.
#pragma once

#include <ATen/core/Tensor.h>

#include "core/graph/stored_tensor.h"

namespace twinlens {

// LibTorch's equivalent of an element type. Throws Error for Unknown.
c10::ScalarType scalar_type(DType dtype);

// The IR's equivalent of a LibTorch element type, or Unknown if there is none.
DType dtype_of(c10::ScalarType type);

// A LibTorch tensor over the stored bytes. It usually shares the file's read-only memory, so clone
// it before an operator can write to it.
at::Tensor view_of(const StoredTensor& stored);

// Describes a strided LibTorch tensor as a StoredTensor, which shares its memory and keeps it
// alive.
StoredTensor stored_from(const at::Tensor& tensor);

// Suppresses LibTorch's warnings on this thread while the object lives. They concern LibTorch's C++
// code and not the user's model.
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
