// Finds the inputs and the labels in what a user has saved.
#pragma once

#include <string>
#include <vector>

#include "core/formats/torch_save.h"

namespace twinlens {

// The arguments of one forward call as a file holds them, perhaps with another number of rows than
// the model's batch, or with several batches stacked along one more axis.
struct Record {
  Sample inputs;
  std::optional<StoredTensor> labels;  // Their first axes are those of the inputs.
  bool is_stack = false;
};

// The records of one file.
struct Records {
  std::vector<Record> items;
  std::vector<std::string> warnings;  // Without the file's name.
};

// Whether a dict's entry or a file of this name holds labels.
bool is_label_name(std::string_view name);

// Reads one record, or a list of them. A record is the arguments as `bind_sample` takes them, or
// those and a label, or (args, kwargs). Where a list could be either, `is_only_file` makes it a
// list of records. Throws Error, without the file's name.
Records find_records(const SavedValue& saved, const Model& model, bool is_only_file);

}  // namespace twinlens
