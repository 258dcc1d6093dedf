// Which elements of a tensor belong to padded tokens.
#pragma once

#include <ATen/core/Tensor.h>

namespace twinlens {

// The default says that no element does.
struct Padding {
  at::Tensor where;  // Booleans with as many axes as the tensor, which broadcast to its shape.
  bool is_unknown = false;  // The tensor comes from padded tokens, but their place was lost.

  // The other elements of a tensor of that shape.
  at::Tensor without_padding(const at::Tensor& tensor) const {
    return where.defined() ? tensor.masked_select(where.logical_not()) : tensor;
  }
};

}  // namespace twinlens
