#include "core/runtime/onnx_session.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>
#include <onnx/onnx_pb.h>
#include <onnxruntime_cxx_api.h>

#include <map>
#include <mutex>
#include <span>

#include "core/base/error.h"
#include "core/runtime/library.h"
#include "core/runtime/onnx_attention.h"
#include "core/runtime/onnx_kernels.h"
#include "core/runtime/tensors.h"

namespace twinlens {
namespace {

using Input = OneNodeModel::Input;

const Ort::Env& environment() {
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

Ort::Session open_session(const std::string& model, bool is_parallel) {
  const Ort::Env& env = environment();
  Ort::SessionOptions options;
  options.SetGraphOptimizationLevel(ORT_DISABLE_ALL).DisableCpuMemArena().DisableMemPattern();
  if (is_parallel) {
    options.DisablePerSessionThreads();
  } else {
    options.SetIntraOpNumThreads(1);
  }
  return {env, model.data(), model.size(), options};
}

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

// One tensor as ONNX Runtime takes it.
struct Operand {
  at::Tensor data;  // Contiguous. Undefined for an opaque value.
  int element_type = 0;
  std::vector<std::int64_t> shape;
};

Operand operand_of(const Input& input, const c10::IValue& value) {
  if (value.isCapsule()) return {};
  if (!value.isTensor() || !value.toTensor().defined()) fail("one of its inputs is no tensor");
  Operand operand{value.toTensor().contiguous(),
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

// A session, with the names that a run needs.
struct NamedSession {
  NamedSession(const onnx::ModelProto& model, bool is_parallel)
      : session(open_session(model.SerializeAsString(), is_parallel)) {
    for (const auto& input : model.graph().input()) names.push_back(input.name());
    for (const auto& output : model.graph().output()) names.push_back(output.name());
    for (const std::string& name : names) pointers.push_back(name.c_str());
  }

  Ort::Session session;
  std::vector<std::string> names;  // Of the inputs, and then of the outputs.
  std::vector<const char*> pointers;
};

// Opset 22 only added bfloat16 to its operators, and ONNX Runtime has not registered them all anew.
std::shared_ptr<NamedSession> open_node(onnx::ModelProto model, bool is_parallel) {
  constexpr int bfloat16_opset = 22;
  try {
    return std::make_shared<NamedSession>(model, is_parallel);
  } catch (const Ort::Exception& problem) {
    onnx::OperatorSetIdProto& opset = *model.mutable_opset_import(0);
    if (problem.GetOrtErrorCode() != ORT_NOT_IMPLEMENTED || opset.version() != bfloat16_opset) {
      throw;
    }
    opset.set_version(bfloat16_opset - 1);
    return std::make_shared<NamedSession>(model, is_parallel);
  }
}

// Makes all inputs but the first initializers.
void embed_weights(onnx::GraphProto& graph, const std::vector<Operand>& operands) {
  for (int at = 1; at < graph.input_size(); ++at) {
    const Operand& operand = operands[static_cast<std::size_t>(at)];
    onnx::TensorProto& tensor = *graph.add_initializer();
    tensor.set_name(graph.input(at).name());
    tensor.set_data_type(operand.element_type);
    tensor.mutable_dims()->Add(operand.shape.begin(), operand.shape.end());
    tensor.set_raw_data(operand.data.const_data_ptr(), operand.data.nbytes());
  }
  graph.mutable_input()->DeleteSubrange(1, graph.input_size() - 1);
}

}  // namespace

struct OnnxSessions::State {
  std::string model;
  bool is_random = false;
  bool packs_weights = false;
  std::mutex mutex;
  // By each input's element type, and then by whether the session uses several threads.
  std::map<std::vector<int>, std::shared_ptr<NamedSession>> sessions;

  std::shared_ptr<NamedSession> session_for(const std::vector<Input>& inputs,
                                            const std::vector<Operand>& operands) {
    const bool is_parallel = kernel_threads() > 1;
    std::vector<int> key;
    key.reserve(operands.size() + 1);
    for (const Operand& operand : operands) key.push_back(operand.element_type);
    key.push_back(is_parallel ? 1 : 0);
    const std::scoped_lock lock(mutex);
    if (const auto known = sessions.find(key); known != sessions.end() && !is_random) {
      return known->second;
    }
    onnx::ModelProto proto;
    if (!proto.ParseFromString(model)) fail("its attributes are too large or too deeply nested");
    for (std::size_t at = 0; at < operands.size(); ++at) {
      onnx::TypeProto& type =
          *proto.mutable_graph()->mutable_input(static_cast<int>(at))->mutable_type();
      if (operands[at].element_type != 0) {
        type.mutable_tensor_type()->set_elem_type(operands[at].element_type);
      } else if (inputs[at].other_type.empty() || !type.ParseFromString(inputs[at].other_type)) {
        fail("the file does not give the type of one of its inputs");
      }
    }
    if (packs_weights) {
      embed_weights(*proto.mutable_graph(), operands);
      sessions.clear();  // Each holds a copy of the weights.
    }
    write_out_attention(proto);
    return sessions[key] = open_node(std::move(proto), is_parallel);
  }
};

OnnxSessions::OnnxSessions(std::string model, bool is_random, bool packs_weights)
    : state_(std::make_unique<State>(std::move(model), is_random, packs_weights)) {}

OnnxSessions::~OnnxSessions() = default;

Stack OnnxSessions::run(const std::vector<Input>& inputs, const Stack& values) const {
  static const Ort::MemoryInfo memory =
      Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  std::vector<Operand> operands;
  operands.reserve(inputs.size());
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    operands.push_back(operand_of(inputs[at], values.at(at)));
  }
  const std::shared_ptr<NamedSession> named = state_->session_for(inputs, operands);
  const std::size_t count = state_->packs_weights ? 1 : inputs.size();
  std::vector<Ort::Value> views;
  std::vector<const OrtValue*> given;
  for (std::size_t at = 0; at < count; ++at) {
    const auto& [data, element_type, shape] = operands[at];
    if (!data.defined()) {
      given.push_back(dynamic_cast<OpaqueValue&>(*values[at].toCapsule()).value);
      continue;
    }
    // Operators never write to their inputs, so read-only memory is safe.
    given.push_back(views.emplace_back(Ort::Value::CreateTensor(
        memory, const_cast<void*>(data.const_data_ptr()), data.nbytes(), shape.data(), shape.size(),
        static_cast<ONNXTensorElementDataType>(element_type))));
  }
  const std::span names(named->pointers);
  std::vector<OrtValue*> outputs(names.size() - count);
  Ort::ThrowOnError(Ort::GetApi().Run(named->session, nullptr, names.data(), given.data(), count,
                                      names.subspan(count).data(), outputs.size(), outputs.data()));
  Stack results;
  for (OrtValue* output : outputs) results.push_back(result_of(Ort::Value(output)));
  return results;
}

std::string OnnxSessions::refusal(const std::vector<Input>& inputs) const {
  std::vector<Operand> operands;
  bool is_guessed = false;
  for (const Input& input : inputs) {
    const bool is_unknown = input.element_type == 0 && input.other_type.empty();
    is_guessed |= is_unknown;
    operands.push_back(
        {.element_type = is_unknown ? onnx::TensorProto::FLOAT : input.element_type});
  }
  try {
    state_->session_for(inputs, operands);
    return {};
  } catch (const std::exception& problem) {
    const std::string_view text = problem.what();
    const auto says = [&](std::string_view part) { return text.find(part) != std::string::npos; };
    const std::string runtime = "ONNX Runtime " + Ort::GetVersionString();
    if (says("not a registered function") || says("No Op registered")) {
      return runtime + " has no such operator";
    }
    if (says("official support for domain")) return runtime + " is older than this operator";
    if (is_guessed) return {};
    return says("Could not find an implementation")
               ? runtime + " has no kernel for it with these element types"
               : runtime + " refuses it (" + explain(problem) + ')';
  }
}

std::string infer_onnx_types(const std::string& model) {
  onnx::GraphProto answer;
  try {
    const Ort::Session session = open_session(model, false);
    const std::vector<std::string> names = session.GetOutputNames();
    for (std::size_t at = 0; at < names.size(); ++at) {
      const Ort::TypeInfo type = session.GetOutputTypeInfo(at);
      if (type.GetONNXType() != ONNX_TYPE_TENSOR) continue;
      const Ort::ConstTensorTypeAndShapeInfo tensor = type.GetTensorTypeAndShapeInfo();
      onnx::ValueInfoProto& info = *answer.add_output();
      info.set_name(names[at]);
      onnx::TypeProto::Tensor& proto = *info.mutable_type()->mutable_tensor_type();
      proto.set_elem_type(tensor.GetElementType());
      if (!tensor.HasShape()) continue;
      onnx::TensorShapeProto& shape = *proto.mutable_shape();
      const std::vector<const char*> symbols = tensor.GetSymbolicDimensions();
      for (const std::int64_t size : tensor.GetShape()) {
        const char* symbol = symbols.at(static_cast<std::size_t>(shape.dim_size()));
        if (size >= 0) {
          shape.add_dim()->set_dim_value(size);
        } else {
          shape.add_dim()->set_dim_param(symbol);
        }
      }
    }
  } catch (const Ort::Exception&) {
    return {};  // An operator is unknown to it. A run says which.
  }
  return answer.SerializeAsString();
}

}  // namespace twinlens
