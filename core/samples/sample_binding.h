// Maps the content of a sample file to a model's inputs, and checks that it fits them.
#pragma once

#include <optional>
#include <string>

#include "core/formats/torch_save.h"
#include "core/graph/model.h"

namespace twinlens {

// Maps a tensor, a tuple or list of arguments, or a dict keyed by argument name to the model's
// inputs. Throws Error, without the file's name, if the arguments do not fit.
Sample bind_sample(const SavedValue& saved, const Model& model);

// Maps the leaves of `saved` to the model's inputs by position, ignoring keys and nesting. Throws
// like `bind_sample`.
Sample bind_in_order(const SavedValue& saved, const Model& model);

// A warning, without the file's name, if `bind_sample` has to go by position although the user gave
// names.
std::optional<std::string> binding_warning(const SavedValue& saved, const Model& model);

// Throws Error, starting with the sample's `name`, unless the sample's types and shapes fit the
// model's inputs, the ranges of its dynamic sizes and its guards.
void check_sample(const Sample& sample, const Model& model, const std::string& name);

// Reorders a sample of the reference for the candidate's inputs, and checks it against them. Throws
// Error if the two models take different inputs.
Sample sample_for_candidate(const Model& candidate, const Model& reference, const Sample& sample,
                            const std::string& name);

}  // namespace twinlens
