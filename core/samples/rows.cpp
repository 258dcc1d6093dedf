#include "core/samples/rows.h"

#include <algorithm>
#include <utility>

namespace twinlens {

std::optional<Dim> batch_axis(const Graph& graph) {
  std::optional<Dim> batch;
  for (const ValueId input : graph.inputs) {
    const auto& type = graph.values[input].type;
    if (!type) continue;
    if (type->shape.empty() || batch.value_or(type->shape[0]) != type->shape[0]) {
      return std::nullopt;
    }
    batch = type->shape[0];
  }
  return batch;
}

std::int64_t rows_of(const Sample& sample) {
  std::int64_t rows = 0;
  for (const Leaf& leaf : sample) {
    const auto* tensor = std::get_if<StoredTensor>(&leaf);
    if (tensor == nullptr) continue;
    if (tensor->sizes.empty() || !tensor->sparse_parts.empty() ||
        (rows != 0 && rows != tensor->sizes[0])) {
      return 0;
    }
    rows = tensor->sizes[0];
  }
  return rows;
}

std::int64_t count_examples(const Sample& sample) {
  for (const Leaf& leaf : sample) {
    const auto* tensor = std::get_if<StoredTensor>(&leaf);
    if (tensor != nullptr && !tensor->sizes.empty()) return tensor->sizes[0];
  }
  return 1;
}

bool ranks_differ_by(const Sample& sample, const Graph& graph, std::ptrdiff_t more) {
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const auto* tensor = std::get_if<StoredTensor>(&sample[at]);
    const auto& type = graph.values[graph.inputs[at]].type;
    if (tensor == nullptr || !type) continue;
    if (!type->has_shape || !tensor->sparse_parts.empty() ||
        std::ssize(tensor->sizes) != std::ssize(type->shape) + more) {
      return false;
    }
  }
  return true;
}

bool has_rows_for(const Sample& sample, const Graph& graph) {
  if (rows_of(sample) == 0 || !ranks_differ_by(sample, graph, 0)) return false;
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const auto* tensor = std::get_if<StoredTensor>(&sample[at]);
    const auto& type = graph.values[graph.inputs[at]].type;
    for (std::size_t axis = 1; tensor != nullptr && type && axis < type->shape.size(); ++axis) {
      if (type->shape[axis].is_fixed() && type->shape[axis].size != tensor->sizes[axis]) {
        return false;
      }
    }
  }
  return true;
}

// The storage is narrowed too. Misaligned storage, as in a .npz file, is copied for each sample, so
// it must not be the whole file.
StoredTensor select_rows(StoredTensor tensor, std::int64_t first, std::int64_t rows) {
  tensor.sizes[0] = rows;
  if (std::ranges::count(tensor.sizes, 0) > 0) return tensor;
  std::int64_t span = 1;
  for (std::size_t axis = 0; axis < tensor.sizes.size(); ++axis) {
    span += (tensor.sizes[axis] - 1) * tensor.strides[axis];
  }
  const std::int64_t start = std::exchange(tensor.offset, 0) + (first * tensor.strides[0]);
  const std::size_t width = element_size(tensor.dtype);
  tensor.storage.view = tensor.storage.view.substr(static_cast<std::size_t>(start) * width,
                                                   static_cast<std::size_t>(span) * width);
  return tensor;
}

StoredTensor with_batch_axis(StoredTensor tensor) {
  tensor.sizes.insert(tensor.sizes.begin(), 1);
  tensor.strides.insert(tensor.strides.begin(), 0);
  return tensor;
}

StoredTensor without_first_axis(StoredTensor tensor) {
  tensor.sizes.erase(tensor.sizes.begin());
  tensor.strides.erase(tensor.strides.begin());
  return tensor;
}

Sample transform_tensors(Sample sample,
                         const std::function<StoredTensor(StoredTensor)>& transform) {
  for (Leaf& leaf : sample) {
    if (auto* tensor = std::get_if<StoredTensor>(&leaf)) *tensor = transform(std::move(*tensor));
  }
  return sample;
}

}  // namespace twinlens
