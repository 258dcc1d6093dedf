// Infers the element types and shapes that an ONNX file does not state.
#pragma once

#include <onnx/onnx_pb.h>

#include "core/onnx/onnx_file.h"

namespace twinlens::from_onnx {

// Adds what can be inferred to each graph's `value_info`. Where inference fails, the types stay
// unknown. `by_runtime` is asked only if the ONNX library leaves some results without a type.
void add_inferred_types(onnx::ModelProto& model, InferOnnxTypes by_runtime);

}  // namespace twinlens::from_onnx
