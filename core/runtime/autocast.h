// An autocast region holds no casts: LibTorch makes them, while this is on.
#pragma once

#include "core/graph/types.h"

namespace twinlens {

class AutocastScope {
 public:
  // Unknown leaves it off.
  explicit AutocastScope(DType dtype);
  ~AutocastScope();
  AutocastScope(const AutocastScope&) = delete;
  AutocastScope& operator=(const AutocastScope&) = delete;

 private:
  bool is_on_;
};

}  // namespace twinlens
