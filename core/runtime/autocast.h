// Runs operators under torch.autocast. An exported autocast region contains no cast nodes; LibTorch
// inserts the casts at run time.
#pragma once

#include "core/graph/types.h"

namespace twinlens {

// Enables CPU autocast on this thread while the object lives.
class AutocastScope {
 public:
  // `dtype` is the type to cast to. Unknown leaves autocast off.
  explicit AutocastScope(DType dtype);
  ~AutocastScope();
  AutocastScope(const AutocastScope&) = delete;
  AutocastScope& operator=(const AutocastScope&) = delete;

 private:
  bool is_on_;
};

}  // namespace twinlens
