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
      const Shape shape = graph.values[table].type.value_or(TensorType()).shape;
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
  const auto covering = [&](std::int64_t wanted, std::int64_t has) {
    return std::floor(static_cast<double>(wanted) / recipe.crop_share) / static_cast<double>(has);
  };
  const double scale = std::max(covering(height, pixels.height), covering(width, pixels.width));
  const auto scaled = [&](std::int64_t length) {
    return static_cast<std::int64_t>((static_cast<double>(length) * scale) + 1e-6);
  };
  if (scaled(pixels.height) * scaled(pixels.width) > max_resized_pixels) {
    fail("it is too long and thin to resize. Crop it first.");
  }

  const std::vector<std::int64_t> sizes{1, pixels.height, pixels.width, 3};
  at::Tensor image = view_of({DType::UInt8, sizes, dense_strides(sizes), 0, {nullptr, pixels.rgb}})
                         .permute({0, 3, 1, 2});
  image = at::_upsample_bilinear2d_aa(image, {scaled(pixels.height), scaled(pixels.width)}, false);
  const auto margin = [](std::int64_t spare) {
    return static_cast<std::int64_t>(std::nearbyint(static_cast<double>(spare) / 2));
  };
  image = image.narrow(2, margin(image.size(2) - height), height)
              .narrow(3, margin(image.size(3) - width), width)
              .to(at::kDouble)
              .div(255);

  const std::int64_t channels = type.shape[1].size;
  const auto per_channel = [](const std::array<double, 3>& numbers) {
    return at::tensor(at::ArrayRef<double>(numbers)).reshape({3, 1, 1});
  };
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

Sample concatenated(std::span<const Sample> pieces, const std::string& name) {
  Sample sample = pieces[0];
  for (std::size_t at = 0; at < sample.size(); ++at) {
    std::vector<at::Tensor> rows;
    for (const Sample& piece : pieces) {
      if (const auto* tensor = std::get_if<StoredTensor>(&piece[at])) {
        rows.push_back(view_of(*tensor));
      }
    }
    if (rows.empty()) continue;
    if (std::ranges::any_of(rows, [&](const at::Tensor& each) {
          return each.sizes().slice(1) != rows[0].sizes().slice(1);
        })) {
      fail(
          "{}: cannot be gathered into one batch, since their shapes differ. Pad them to one "
          "shape.",
          name);
    }
    sample[at] = stored_from(at::cat(rows));
  }
  return sample;
}

}  // namespace twinlens
