// Views of the rows of samples, along their first axis.
#pragma once

#include "core/graph/model.h"

namespace twinlens {

// The model's batch dimension: the first axis, if all its tensor inputs have the same one.
std::optional<Dim> batch_axis(const Graph& graph);

// The length of the first axis, if it is the same for every tensor in the sample; otherwise 0.
std::int64_t rows_of(const Sample& sample);

// How many examples a sample holds: the rows of its first tensor, or else one.
std::int64_t count_examples(const Sample& sample);

// Whether every tensor in the sample has exactly `more` more axes than its model input.
bool ranks_differ_by(const Sample& sample, const Graph& graph, std::ptrdiff_t more);

// Whether the sample has the shapes of the model's inputs, except for the length of the first axis.
bool has_rows_for(const Sample& sample, const Graph& graph);

// Some of the tensor's rows.
StoredTensor select_rows(StoredTensor tensor, std::int64_t first, std::int64_t rows);

// One adds a first axis of length 1. The other drops the first axis, and keeps its first row.
StoredTensor with_batch_axis(StoredTensor tensor);
StoredTensor without_first_axis(StoredTensor tensor);

// The sample with `transform` applied to each of its tensors.
Sample transform_tensors(Sample sample, const std::function<StoredTensor(StoredTensor)>& transform);

}  // namespace twinlens
