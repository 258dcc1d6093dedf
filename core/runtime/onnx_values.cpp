#include "core/runtime/onnx_values.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>

#include "core/base/error.h"
#include "core/runtime/library.h"
#include "core/runtime/onnx_kernels.h"
#include "core/runtime/tensors.h"

namespace twinlens {
namespace {

// A value that LibTorch cannot hold.
struct OpaqueValue : torch::CustomClassHolder {
  explicit OpaqueValue(Ort::Value held) : value(std::move(held)) {}
  Ort::Value value;
};

// Puts several elements into each byte, the first in the lowest bits.
at::Tensor packed(const at::Tensor& elements, int bits) {
  const std::int64_t per_byte = 8 / bits;
  const at::Tensor bytes = at::zeros({(elements.numel() + per_byte - 1) / per_byte}, at::kByte);
  const at::Tensor flat = elements.flatten().bitwise_and((1 << bits) - 1).to(at::kByte);
  for (std::int64_t at = 0; at < per_byte; ++at) {
    const at::Tensor some = flat.slice(0, at, std::nullopt, per_byte);
    bytes.slice(0, 0, some.numel()).bitwise_or_(some.bitwise_left_shift(at * bits));
  }
  return bytes;
}

c10::IValue result_of(Ort::Value value) {
  const auto held = c10::make_intrusive<OpaqueValue>(std::move(value));
  if (!held->value.HasValue() || !held->value.IsTensor()) return c10::IValue::make_capsule(held);
  const Ort::TensorTypeAndShapeInfo info = held->value.GetTensorTypeAndShapeInfo();
  const DType dtype = dtype_of_onnx(info.GetElementType());
  if (dtype == DType::Unknown) return c10::IValue::make_capsule(held);
  const auto count = static_cast<std::int64_t>(info.GetElementCount());
  if (count == 0) return at::empty(info.GetShape(), scalar_type(dtype));
  const int bits = packed_bits(info.GetElementType());
  const at::Tensor tensor = at::from_blob(
      held->value.GetTensorMutableRawData(),
      bits == 0 ? info.GetShape() : std::vector{((count * bits) + 7) / 8}, [held](void*) {},
      scalar_type(dtype));
  return bits == 0 ? tensor : unpacked_bits(tensor, bits).slice(0, 0, count).view(info.GetShape());
}

std::vector<const char*> pointers_to(const std::vector<std::string>& names) {
  std::vector<const char*> pointers;
  pointers.reserve(names.size());
  for (const std::string& name : names) pointers.push_back(name.c_str());
  return pointers;
}

}  // namespace

const Ort::Env& onnx_environment() {
  static const Ort::Env env = [] {
    Ort::ThreadingOptions threads;
    threads.SetGlobalIntraOpNumThreads(static_cast<int>(kernel_threads()));
    threads.SetGlobalInterOpNumThreads(1);
    threads.SetGlobalSpinControl(0);  // LibTorch's threads need the cores between two nodes.
    Ort::Env made(threads, ORT_LOGGING_LEVEL_FATAL, "twinlens");
    made.DisableTelemetryEvents();
    return made;
  }();
  return env;
}

OnnxOperand onnx_operand(const OneNodeModel::Input& input, const c10::IValue& value) {
  if (value.isCapsule()) return {.opaque = value};
  if (!value.isTensor() || !value.toTensor().defined()) fail("one of its inputs is no tensor");
  OnnxOperand operand{value.toTensor().contiguous(),
                      onnx_element_type(dtype_of(value.toTensor().scalar_type())),
                      value.toTensor().sizes().vec()};
  const int bits = packed_bits(input.element_type);
  if (bits == 0 || operand.data.is_floating_point()) return operand;
  operand.element_type = input.element_type;
  if (input.packed_shape) {
    operand.shape = *input.packed_shape;
  } else {
    operand.data = packed(operand.data, bits);
  }
  return operand;
}

NamedSession::NamedSession(Ort::Session session)
    : session_(std::move(session)),
      inputs_(session_.GetInputNames()),
      outputs_(session_.GetOutputNames()),
      input_names_(pointers_to(inputs_)),
      output_names_(pointers_to(outputs_)) {}

Stack NamedSession::run(const std::vector<OnnxOperand>& operands) const {
  static const Ort::MemoryInfo memory =
      Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  std::vector<Ort::Value> views;
  std::vector<const OrtValue*> given;
  for (const auto& [data, element_type, shape, opaque] : operands) {
    if (!data.defined()) {
      given.push_back(dynamic_cast<OpaqueValue&>(*opaque.toCapsule()).value);
      continue;
    }
    // Operators never write to their inputs, so read-only memory is safe.
    given.push_back(views.emplace_back(Ort::Value::CreateTensor(
        memory, const_cast<void*>(data.const_data_ptr()), data.nbytes(), shape.data(), shape.size(),
        static_cast<ONNXTensorElementDataType>(element_type))));
  }
  std::vector<OrtValue*> outputs(outputs_.size());
  Ort::ThrowOnError(Ort::GetApi().Run(session_, nullptr, input_names_.data(), given.data(),
                                      inputs_.size(), output_names_.data(), outputs.size(),
                                      outputs.data()));
  Stack results;
  for (OrtValue* output : outputs) results.push_back(result_of(Ort::Value(output)));
  return results;
}

}  // namespace twinlens
