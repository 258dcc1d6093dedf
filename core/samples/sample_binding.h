// Fits what a sample file holds to the inputs that a model takes.
#pragma once

#include <string>

#include "core/formats/torch_save.h"
#include "core/graph/model.h"

namespace twinlens {

// A tensor, a tuple or list of arguments, or a dict by argument name. Throws Error, without the
// file's name.
Sample bind_sample(const Saved& saved, const Model& model);

// Takes the leaves in order, whatever they are nested in. Throws like `bind_sample`.
Sample bind_in_order(const Saved& saved, const Model& model);

// Throws Error, starting with `name`, unless kinds, shapes and size ranges fit the model.
void check_sample(const Sample& sample, const Model& model, const std::string& name);

// The reference's sample, in the order of a candidate's inputs and checked against them.
Sample sample_for(const Model& candidate, const Model& reference, const Sample& sample,
                  const std::string& name);

}  // namespace twinlens
