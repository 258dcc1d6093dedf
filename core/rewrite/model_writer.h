// Writes a changed copy of a candidate's own file, and keeps all that the changes do not touch.
#pragma once

#include <memory>
#include <string>

#include "core/ops/prepared_model.h"
#include "core/rewrite/model_edits.h"

namespace twinlens {

// An int32 bias stays below this, which leaves the rest of its range to the layer's sums.
inline constexpr double largest_bias_level = 0x1p30;

// The writer for one candidate, which must outlive it.
class ModelWriter {
 public:
  ModelWriter() = default;
  ModelWriter(const ModelWriter&) = delete;
  ModelWriter& operator=(const ModelWriter&) = delete;
  virtual ~ModelWriter() = default;

  // Whether this activation's quantizer can be changed in the file.
  virtual bool can_change(const Quantizer& quantizer) const = 0;
  // Whether a multiplication may stand before the quantizer, without breaking a fused kernel.
  virtual bool can_scale_before(const Quantizer& quantizer) const = 0;
  // The readers of its result that run in float anyway, if no integer kernel is lost when they read
  // the unrounded tensor.
  virtual std::vector<NodeId> float_readers(const Quantizer& quantizer) const = 0;
  // The format of the weight that this quantizer rounds, if that can be changed in the file.
  virtual std::optional<WeightFormat> format_of(const Quantizer& weight) const = 0;
  // The scale of a layer's integer sums after the edits, by output channel or for all. The runtime
  // gives the bias that scale too, even a bias in float. Undefined where it does not.
  virtual at::Tensor scale_of_sums(NodeId layer, const ModelEdits& edits) const = 0;
  // The content of the changed file. Throws Error if the file cannot hold the edits.
  virtual std::string write(const ModelEdits& edits) const = 0;
};

// These throw Error, naming the file, if it cannot be written at all.
std::unique_ptr<ModelWriter> pt2_writer(const PreparedModel& candidate);
std::unique_ptr<ModelWriter> onnx_writer(const PreparedModel& candidate);

}  // namespace twinlens
