#include "core/samples/generated_samples.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/_upsample_bilinear2d_aa.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/full.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/tensor.h>

#include <algorithm>
#include <cmath>

#include <ATen/ops/_upsample_bicubic2d_aa.h>
#include "core/base/error.h"
#include "core/runtime/tensors.h"
#include "core/samples/sample_binding.h"

namespace twinlens {
namespace {

constexpr std::int64_t size_without_example = 8;
constexpr std::int64_t max_resized_pixels = 1 << 28;

// The number of rows of the smallest embedding that the input indexes, or 0 if it indexes none.
std::int64_t vocabulary_of(const Graph& graph, ValueId input) {
  std::vector<bool> holds_ids(graph.values.size());
  holds_ids[input] = true;
  std::int64_t rows = 0;
  for (const Node& node : graph.nodes) {
    const ValueId indices = node.operand("indices");
    const ValueId table = node.operand("weight");
    if (node.info.metatype == Metatype::Embedding && indices != none && table != none &&
        holds_ids[indices]) {
      const Shape& shape = shape_of(graph.values[table]);
      if (!shape.empty()) rows = rows == 0 ? shape[0].size : std::min(rows, shape[0].size);
    } else if (node.info.only_moves_data() || node.info.metatype == Metatype::Indexing) {
      const std::vector<ValueId> operands = node.operands();
      for (const ValueId result : node.results) {
        holds_ids[result] = !operands.empty() && holds_ids[operands[0]];
      }
    }
  }
  return rows;
}

// Concrete sizes for an input that has no example. A dynamic size becomes `size_without_example`,
// clamped to its range.
std::vector<std::int64_t> sizes_for(const TensorType& type, const Model& model) {
  std::vector<std::int64_t> sizes;
  for (const Dim& dim : type.shape) {
    const auto found = model.size_ranges.find(dim.symbol);
    const SizeRange range = found != model.size_ranges.end() ? found->second : SizeRange();
    const std::int64_t free = std::max(
        range.low, std::min(size_without_example, range.high.value_or(size_without_example)));
    sizes.push_back(dim.is_fixed() ? dim.size : free);
  }
  return sizes;
}

using Size = std::array<std::int64_t, 2>;  // A height and a width.

// The size to which an image is resized before `wanted` is cropped from its centre.
Size resized_size(const Size& image, const Size& wanted, const PicturePreprocessing& recipe) {
  std::array<double, 2> frame{};
  std::array<double, 2> scales{};
  for (const std::size_t axis : {0, 1}) {
    frame.at(axis) = std::floor(static_cast<double>(wanted.at(axis)) / recipe.crop_share);
    scales.at(axis) = frame.at(axis) / static_cast<double>(image.at(axis));
  }
  const bool pads = recipe.crop_mode == CropMode::Border;
  if (recipe.crop_mode != CropMode::Squash) {
    scales.fill(pads ? std::ranges::min(scales) : std::ranges::max(scales));
  }
  // For a square, timm uses torchvision's Resize, which rounds down.
  const bool rounds_down = !pads && frame[0] == frame[1];
  Size size{};
  for (const std::size_t axis : {0, 1}) {
    const double length = static_cast<double>(image.at(axis)) * scales.at(axis);
    size.at(axis) = std::max<std::int64_t>(
        static_cast<std::int64_t>(rounds_down ? length + 1e-6 : std::nearbyint(length)), 1);
  }
  return size;
}

// Crops the image to the size of `canvas`, and puts it in the centre of that.
void paste_centred(at::Tensor image, at::Tensor canvas) {
  for (const std::int64_t axis : {2, 3}) {
    const std::int64_t spare = image.size(axis) - canvas.size(axis);
    if (spare >= 0) {
      const auto margin = static_cast<std::int64_t>(std::nearbyint(static_cast<double>(spare) / 2));
      image = image.narrow(axis, margin, canvas.size(axis));
    } else {
      canvas = canvas.narrow(axis, -spare / 2, image.size(axis));
    }
  }
  canvas.copy_(image);
}

at::Tensor per_channel(const std::array<double, 3>& numbers) {
  return at::tensor(at::ArrayRef<double>(numbers)).reshape({3, 1, 1});
}

// Whether the interpreter does this cast, or nobody should. An array of bytes with three axes or
// more is a picture that was never normalised.
bool is_left_as_it_is(const StoredTensor& tensor, DType wanted) {
  const bool is_integer = tensor.dtype != DType::Bool && !is_floating(tensor.dtype);
  if (tensor.dtype == wanted || wanted == DType::Unknown || is_quantized_dtype(wanted) ||
      is_complex(tensor.dtype) || !tensor.sparse_parts.empty()) {
    return true;
  }
  if (!is_floating(wanted)) return is_integer && wanted == DType::Int64;
  return is_floating(tensor.dtype) || (tensor.dtype == DType::UInt8 && tensor.sizes.size() >= 3);
}

}  // namespace

Sample picture_sample(const Pixels& pixels, const PicturePreprocessing& recipe,
                      const Model& model) {
  const Graph& graph = model.graph;
  TensorType type = graph.inputs.size() == 1
                        ? graph.values[graph.inputs[0]].type.value_or(TensorType())
                        : TensorType();
  if (!type.has_shape) type.shape = {{1}, {3}, {recipe.size}, {recipe.size}};
  if (type.shape.size() != 4 || (type.shape[1].size != 1 && type.shape[1].size != 3) ||
      (type.has_shape && !is_floating(type.dtype))) {
    fail(
        "it is a picture, but {} does not take one floating tensor of batch, 1 or 3 channels, "
        "height and width. Save tensors instead.",
        model.path);
  }
  const std::int64_t height = type.shape[2].is_fixed() ? type.shape[2].size : recipe.size;
  const std::int64_t width = type.shape[3].is_fixed() ? type.shape[3].size : recipe.size;
  const Size resized = resized_size({pixels.height, pixels.width}, {height, width}, recipe);
  if (resized[0] * resized[1] > max_resized_pixels) {
    fail("it is too long and thin to resize. Crop it first.");
  }

  const std::vector<std::int64_t> sizes{1, pixels.height, pixels.width, 3};
  const at::Tensor original =
      view_of({DType::UInt8, sizes, dense_strides(sizes), 0, {nullptr, pixels.rgb}})
          .permute({0, 3, 1, 2});
  at::Tensor image =
      per_channel(recipe.mean).mul(255).round().expand({1, 3, height, width}).clone();
  paste_centred(recipe.interpolation == Interpolation::Bicubic
                    ? at::_upsample_bicubic2d_aa(original, resized, false)
                    : at::_upsample_bilinear2d_aa(original, resized, false),
                image);
  image.div_(255);

  const std::int64_t channels = type.shape[1].size;
  if (channels == 1) image = image.mul(per_channel({0.299, 0.587, 0.114})).sum(1, true);
  return {stored_from(image.sub(per_channel(recipe.mean).narrow(0, 0, channels))
                          .div(per_channel(recipe.deviation).narrow(0, 0, channels))
                          .contiguous())};
}

Sample random_sample(const Model& model, std::uint64_t seed, std::size_t index) {
  const Graph& graph = model.graph;
  const bool has_example = !model.example_inputs.view.empty();
  Sample sample = has_example ? bind_in_order(read_torch_save(model.example_inputs), model)
                              : Sample(graph.inputs.size());
  const at::Generator generator = at::detail::createCPUGenerator((seed * 1'000'003) + index);
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const Value& input = graph.values[graph.inputs[at]];
    const auto* example = std::get_if<StoredTensor>(&sample[at]);
    if (!input.type || (example != nullptr && !example->sparse_parts.empty())) continue;
    if (!input.type->has_shape) {
      fail(
          "{}: does not say what shapes it takes, so samples cannot be made up for it. Give real "
          "ones.",
          model.path);
    }
    const std::vector<std::int64_t> sizes =
        example != nullptr ? example->sizes : sizes_for(*input.type, model);
    const c10::ScalarType type = scalar_type(input.type->dtype);
    const std::int64_t vocabulary = vocabulary_of(graph, graph.inputs[at]);
    if (input.name.find("mask") != std::string::npos) {
      if (example == nullptr || !is_floating(input.type->dtype)) {
        sample[at] = stored_from(at::full(sizes, 1, type));
      }
    } else if (is_floating(input.type->dtype)) {
      sample[at] = stored_from(
          at::randn(sizes, generator, c10::isComplexType(type) ? at::kComplexFloat : at::kFloat));
    } else if (vocabulary > 0 || example == nullptr) {
      sample[at] = stored_from(
          at::randint(std::max<std::int64_t>(vocabulary, 1), sizes, generator, at::kLong).to(type));
    }
  }
  return sample;
}

StoredTensor concatenated(std::span<const StoredTensor> pieces, const std::string& name) {
  if (pieces.size() == 1) return pieces[0];
  std::vector<at::Tensor> rows;
  for (const StoredTensor& piece : pieces) {
    const at::Tensor& tensor = rows.emplace_back(view_of(piece));
    if (tensor.sizes().slice(1) != rows[0].sizes().slice(1)) {
      fail(
          "{}: cannot be gathered into one batch, since their shapes differ. Pad them to one "
          "shape.",
          name);
    }
  }
  return stored_from(at::cat(rows));
}

Sample concatenated(std::span<const Sample> pieces, const std::string& name) {
  Sample sample = pieces[0];
  for (std::size_t at = 0; at < sample.size(); ++at) {
    std::vector<StoredTensor> rows;
    for (const Sample& piece : pieces) {
      if (const auto* tensor = std::get_if<StoredTensor>(&piece[at])) rows.push_back(*tensor);
    }
    if (!rows.empty()) sample[at] = concatenated(rows, name);
  }
  return sample;
}

StoredTensor with_batches_joined(const StoredTensor& tensor) {
  return stored_from(view_of(tensor).flatten(0, 1));
}

Sample with_lossless_casts(Sample sample, const Model& model) {
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const auto* tensor = std::get_if<StoredTensor>(&sample[at]);
    const DType wanted = dtype_of(model.graph.values[model.graph.inputs[at]]);
    if (tensor == nullptr || is_left_as_it_is(*tensor, wanted)) continue;
    const at::Tensor given = view_of(*tensor);
    const at::Tensor cast = given.to(scalar_type(wanted));
    // Doubles show a wrapped sign, and the way back shows the last bits of a large integer.
    if (cast.to(at::kDouble).equal(given.to(at::kDouble)) &&
        cast.to(given.scalar_type()).equal(given)) {
      sample[at] = stored_from(cast);
    }
  }
  return sample;
}

}  // namespace twinlens
