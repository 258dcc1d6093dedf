// ONNX Runtime's own kernel for the standard's Attention differs from the standard with a soft cap
// and with padded keys. So that operator runs as the standard writes it out.
#pragma once

#include <onnx/onnx_pb.h>

namespace twinlens {

// Takes a model of one node, whose inputs have their types. Leaves any other operator as it is.
void write_out_attention(onnx::ModelProto& model);

}  // namespace twinlens
