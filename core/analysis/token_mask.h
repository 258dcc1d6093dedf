// Reads from a sample's attention mask which tokens are padding.
#pragma once

#include <ATen/core/Tensor.h>

#include "core/graph/model.h"

namespace twinlens {

// The tensor that a sample gives to the input of this name; undefined if there is none.
at::Tensor input_named(const Model& model, const Sample& sample, std::string_view name);

// For each row and token, whether it is padding, by the input `prefix` + "attention_mask".
// Undefined if there is no such input with two axes.
at::Tensor padded_tokens(const Model& model, const Sample& sample, std::string_view prefix = {});

// The prefix of the inputs whose tokens the outputs follow: "decoder_" if the model has any such
// input, and otherwise nothing.
std::string_view output_prefix(const Model& model);

// The last word of the slot's path, such as "attention_mask".
std::string_view key_of(const InputSlot& slot);

}  // namespace twinlens
