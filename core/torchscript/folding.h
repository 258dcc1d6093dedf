// Constant folding: evaluates the TorchScript nodes whose results do not depend on the model's
// inputs.
#pragma once

#include <torch/csrc/jit/ir/ir.h>

#include "core/torchscript/emitter.h"

namespace twinlens::script {

// The operands or the results of a node.
using Knowns = std::vector<Known>;

// Throws the Error for TorchScript that cannot be converted. `what` completes the sentence "its
// code ...", as in "has no forward method".
[[noreturn]] void unsupported(const std::string& what);

// Whether the code changes this list or dict after making it.
bool is_written_to(const torch::jit::Value* list);

// The named attribute of a module or another constant object. Throws Error if `owner` is not
// constant.
Known attribute(const Known& owner, const std::string& name);

// The result of a prim::DictConstruct node, whose operands are alternating keys and values. Throws
// Error unless the keys are constant strings and the dict is never changed.
Known dict(torch::jit::Node* node, const Knowns& operands);

// Evaluates `x is None`, `x is not None`, `len(x)` and `x[i]`. Returns nothing for other nodes, or
// if the answer is only known at run time.
std::optional<Known> inspected(const torch::jit::Node* node, const Knowns& operands);

// Runs an operator that has no side effects, takes only constant plain values and returns no
// tensor. Returns nothing for other nodes, or if the operator throws.
std::optional<Knowns> folded(const torch::jit::Node* node, const Knowns& operands);

}  // namespace twinlens::script
