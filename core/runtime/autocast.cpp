#include "core/runtime/autocast.h"

#include <ATen/autocast_mode.h>

#include "core/runtime/tensors.h"

namespace twinlens {

AutocastScope::AutocastScope(DType dtype) : is_on_(dtype != DType::Unknown) {
  if (!is_on_) return;
  at::autocast::set_autocast_dtype(at::kCPU, scalar_type(dtype));
  at::autocast::set_autocast_enabled(at::kCPU, true);
}

AutocastScope::~AutocastScope() {
  if (is_on_) at::autocast::set_autocast_enabled(at::kCPU, false);
}

}  // namespace twinlens
