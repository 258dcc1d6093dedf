// Describes a prepared model in the results' plain values.
#pragma once

#include "core/ops/prepared_model.h"
#include "core/results/model_info.h"

namespace twinlens {

// A model's description, and how its nodes correspond to the IR's.
struct DescribedModel {
  ModelInfo info;
  std::vector<std::size_t> index_of;  // For each node of the IR, its index in `info`, or `none`.
};

// The size of a stored tensor's elements in its file.
std::uint64_t stored_bytes(const StoredTensor& tensor);

// The size of a weight's levels. Levels of 4 bits or fewer count as packed, as a device holds them.
std::uint64_t packed_bytes(const Model& model, const Encoding& encoding);

// Describes the model, and adds a warning for anything that would make its figures misleading or
// incomplete.
DescribedModel describe_model(const PreparedModel& model, std::vector<std::string>& warnings);

}  // namespace twinlens
