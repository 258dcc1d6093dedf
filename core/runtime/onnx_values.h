// Hands LibTorch's tensors to an ONNX Runtime session, and takes its results, without copies.
#pragma once

#include <onnxruntime_cxx_api.h>

#include "core/graph/onnx_call.h"
#include "core/runtime/kernel.h"

namespace twinlens {

// The process's one environment, whose threads all sessions may share.
const Ort::Env& onnx_environment();

// One value as ONNX Runtime takes it.
struct OnnxOperand {
  at::Tensor data;  // Contiguous. Undefined for an opaque value.
  int element_type = 0;
  std::vector<std::int64_t> shape;
  c10::IValue opaque;
};

// Packs elements of fewer than 8 bits, if `input` has such a type.
OnnxOperand onnx_operand(const OneNodeModel::Input& input, const c10::IValue& value);

// A session, with the names that a run needs.
class NamedSession {
 public:
  explicit NamedSession(Ort::Session session);
  NamedSession(const NamedSession&) = delete;
  NamedSession& operator=(const NamedSession&) = delete;
  ~NamedSession() = default;

  const std::vector<std::string>& inputs() const { return inputs_; }
  const std::vector<std::string>& outputs() const { return outputs_; }

  // Takes one operand for each input, and returns all outputs. Throws what ONNX Runtime throws.
  Stack run(const std::vector<OnnxOperand>& operands) const;

 private:
  Ort::Session session_;
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
  // The same names, as ONNX Runtime takes them.
  std::vector<const char*> input_names_;
  std::vector<const char*> output_names_;
};

}  // namespace twinlens
