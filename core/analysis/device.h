// The tensors that another program computed for a model: a device's dump, or ONNX Runtime's
// outputs.
#pragma once

#include <functional>
#include <vector>

#include "core/base/error.h"
#include "core/graph/model.h"

namespace at {
class Tensor;
}

namespace twinlens {

// A device's tensors cannot be had. The message is complete.
class DeviceError : public Error {
 public:
  using Error::Error;
};

// Any thread may use it.
struct Device {
  // Is given what the file computed for a value, and returns the device's tensor in the same type
  // and shape, or an undefined tensor if the device has none.
  using Tensors = std::function<at::Tensor(ValueId, const at::Tensor&)>;

  std::vector<ValueId> values;  // Those that it has.
  // Gives the tensors of one sample. This and its result throw DeviceError.
  std::function<Tensors(const Sample&, std::size_t index)> run;
};

// For each value, whether the device shows it: it has the value, or one that only needs to be
// dequantized or reshaped. Inputs and constant outputs count too.
std::vector<bool> shown_values(const Graph& graph, const Device& device);

}  // namespace twinlens
