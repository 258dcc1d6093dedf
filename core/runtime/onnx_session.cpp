#include "core/runtime/onnx_session.h"

#include <onnx/onnx_pb.h>
#include <onnxruntime_cxx_api.h>

#include <map>
#include <mutex>

#include "core/base/error.h"
#include "core/runtime/library.h"
#include "core/runtime/onnx_attention.h"
#include "core/runtime/onnx_kernels.h"
#include "core/runtime/onnx_values.h"

namespace twinlens {
namespace {

using Input = OneNodeModel::Input;

Ort::Session open_session(const std::string& model, bool is_parallel) {
  const Ort::Env& env = onnx_environment();
  Ort::SessionOptions options;
  options.SetGraphOptimizationLevel(ORT_DISABLE_ALL).DisableCpuMemArena().DisableMemPattern();
  if (is_parallel) {
    options.DisablePerSessionThreads();
  } else {
    options.SetIntraOpNumThreads(1);
  }
  return {env, model.data(), model.size(), options};
}

std::shared_ptr<NamedSession> open_named(const onnx::ModelProto& model, bool is_parallel) {
  return std::make_shared<NamedSession>(open_session(model.SerializeAsString(), is_parallel));
}

// Opset 22 only added bfloat16 to its operators, and ONNX Runtime has not registered them all anew.
std::shared_ptr<NamedSession> open_node(onnx::ModelProto model, bool is_parallel) {
  constexpr int bfloat16_opset = 22;
  try {
    return open_named(model, is_parallel);
  } catch (const Ort::Exception& problem) {
    onnx::OperatorSetIdProto& opset = *model.mutable_opset_import(0);
    if (problem.GetOrtErrorCode() != ORT_NOT_IMPLEMENTED || opset.version() != bfloat16_opset) {
      throw;
    }
    opset.set_version(bfloat16_opset - 1);
    return open_named(model, is_parallel);
  }
}

// Makes all inputs but the first initializers.
void embed_weights(onnx::GraphProto& graph, const std::vector<OnnxOperand>& operands) {
  for (int at = 1; at < graph.input_size(); ++at) {
    const OnnxOperand& operand = operands[static_cast<std::size_t>(at)];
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
                                            const std::vector<OnnxOperand>& operands) {
    const bool is_parallel = kernel_threads() > 1;
    std::vector<int> key;
    key.reserve(operands.size() + 1);
    for (const OnnxOperand& operand : operands) key.push_back(operand.element_type);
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
  std::vector<OnnxOperand> operands;
  operands.reserve(inputs.size());
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    operands.push_back(onnx_operand(inputs[at], values.at(at)));
  }
  const std::shared_ptr<NamedSession> named = state_->session_for(inputs, operands);
  if (state_->packs_weights) operands.resize(1);
  return named->run(operands);
}

std::string OnnxSessions::refusal(const std::vector<Input>& inputs) const {
  std::vector<OnnxOperand> operands;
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
