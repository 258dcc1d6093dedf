// Converts between a dump's tensors, the real values that they stand for, and the tensors that a
// run passes on.
#pragma once

#include <ATen/core/Tensor.h>

#include <unordered_map>

#include "core/device/dump.h"
#include "core/ops/prepared_model.h"

namespace twinlens {

// The grids that a model's values lie on.
class ValueGrids {
 public:
  explicit ValueGrids(const PreparedModel& model);

  // `computed` is the value's tensor, which may carry a grid of its own.
  std::optional<Grid> of(ValueId value, const at::Tensor& computed) const;

 private:
  std::unordered_map<ValueId, Grid> grids_;
};

// One way to take a dumped tensor.
struct Reading {
  DType dtype = DType::Unknown;  // For a raw file, this is a guess.
  bool is_channels_last = false;

  auto operator<=>(const Reading&) const = default;
};

// The ways in which the dumped tensor fits the size of the computed one, the likeliest first.
std::vector<Reading> readings_of(const DumpedTensor& dumped, const at::Tensor& computed);

// The dump's numbers in this shape, with the channels in the model's place. The reading must fit.
at::Tensor read_as(const DumpedTensor& dumped, const Reading& reading, at::IntArrayRef sizes);

// The real values of a tensor, in floats. Integers on a grid are dequantized, also where the device
// has shifted signed levels into an unsigned type, or the other way.
at::Tensor real_values(const at::Tensor& tensor, const std::optional<Grid>& grid);

// Real values in the type and the memory layout of `computed`. Where both mask a position, it keeps
// the file's fill value, since each float type has its own.
at::Tensor like_computed(const at::Tensor& real, const at::Tensor& computed,
                         const std::optional<Grid>& grid);

// The sum of squares.
double energy(const at::Tensor& real);

// Where the real values are numbers to compare: finite, and no attention mask.
at::Tensor is_ordinary(const at::Tensor& real);

}  // namespace twinlens
