// Describes a prepared model in the report's plain values.
#pragma once

#include <string>
#include <vector>

#include "core/ops/prepared_model.h"
#include "core/report/report.h"

namespace twinlens {

struct Described {
  ModelInfo info;
  std::vector<std::size_t> index_of;  // Each node's place in `info.nodes`, or `none`.
};

std::uint64_t stored_bytes(const StoredTensor& tensor);

// Adds a warning for what would make the model's figures misleading or incomplete.
Described describe_model(const PreparedModel& model, std::vector<std::string>& warnings);

}  // namespace twinlens
