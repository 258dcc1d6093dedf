// Constant folding: evaluates the TorchScript nodes whose results do not depend on the model's
// inputs.
#pragma once

#include <torch/csrc/jit/ir/ir.h>

#include "core/torchscript/emitter.h"

namespace twinlens::script {

// The operands or the results of a node.
using PartialValues = std::vector<PartialValue>;

// Throws the Error for TorchScript that cannot be converted. `what` completes the sentence "its
// code ...", as in "has no forward method".
[[noreturn]] void unsupported(const std::string& what);

// Whether the code changes this list or dict after making it.
bool is_written_to(const torch::jit::Value* list);

// The named attribute of a module or another constant object. Throws Error if `owner` is not
// constant.
PartialValue fold_attribute(const PartialValue& owner, const std::string& name);

// The result of a prim::DictConstruct node, whose operands are alternating keys and values. Throws
// Error unless the keys are constant strings and the dict is never changed.
PartialValue fold_dict(torch::jit::Node* node, const PartialValues& operands);

// Evaluates `x is None`, `x is not None`, `len(x)` and `x[i]`. Returns nothing for other nodes, or
// if the answer is only known at run time.
std::optional<PartialValue> fold_query(const torch::jit::Node* node, const PartialValues& operands);

// Runs an operator that has no side effects, takes only constant plain values and returns no
// tensor. Returns nothing for other nodes, or if the operator throws.
std::optional<PartialValues> fold_operator(const torch::jit::Node* node,
                                           const PartialValues& operands);

}  // namespace twinlens::script
