#include "core/device/optimised_session.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/formats/mapped_file.h"
#include "core/runtime/onnx_values.h"

namespace twinlens {
namespace {

Ort::SessionOptions options_at(OptimisationLevel level) {
  constexpr std::array levels{ORT_DISABLE_ALL, ORT_ENABLE_BASIC, ORT_ENABLE_EXTENDED,
                              ORT_ENABLE_ALL};
  Ort::SessionOptions options;
  options.SetGraphOptimizationLevel(levels.at(static_cast<std::size_t>(level)))
      .DisablePerSessionThreads();
  return options;
}

}  // namespace

OptimisedSession::OptimisedSession(const std::filesystem::path& file) {
  const Ort::Env& environment = onnx_environment();
  session_ = std::make_shared<const NamedSession>(
      Ort::Session(environment, file.c_str(), options_at(OptimisationLevel::All)));
}

OptimisedSession::OptimisedSession(const std::string& model, OptimisationLevel level) {
  const Ort::Env& environment = onnx_environment();
  session_ = std::make_shared<const NamedSession>(
      Ort::Session(environment, model.data(), model.size(), options_at(level)));
}

NamedTensors OptimisedSession::run(const NamedTensors& inputs) const {
  std::vector<OnnxOperand> operands;
  for (const std::string& name : session_->inputs()) {
    operands.push_back(onnx_operand({}, inputs.at(name)));
  }
  const Stack results = session_->run(operands);
  NamedTensors outputs;
  for (std::size_t at = 0; at < results.size(); ++at) {
    if (results[at].isTensor()) outputs[session_->outputs()[at]] = results[at].toTensor();
  }
  return outputs;
}

// ONNX Runtime only writes it to a path, so it gets that of a file in memory.
std::string optimised_model(const std::string& model, OptimisationLevel level) {
  const Ort::Env& environment = onnx_environment();
  const int descriptor = memfd_create("optimised", MFD_CLOEXEC);
  if (descriptor < 0) fail("There is no memory for the optimised model.");
  const std::shared_ptr<void> closer(nullptr, [descriptor](void*) { close(descriptor); });
  const std::string path = fmt::format("/proc/self/fd/{}", descriptor);
  Ort::SessionOptions options = options_at(level);
  options.SetOptimizedModelFilePath(path.c_str());
  const Ort::Session session(environment, model.data(), model.size(), options);
  return std::string(map_file(path).view);
}

}  // namespace twinlens
