// Converts between the IR's arguments and c10::IValue, the "boxed" form in which LibTorch passes
// any value to an operator.
#pragma once

#include "core/graph/model.h"
#include "core/runtime/kernel.h"

namespace twinlens {

// Boxes an argument with its own type, without converting it to a type that a schema expects.
c10::IValue box_plain(const Argument& argument, const ValueLookup& lookup);

// Applies `box_plain` to each element of a list argument.
Stack box_each(const Argument& list, const ValueLookup& lookup);

// Boxes a weight. The result may share the file's read-only memory.
c10::IValue box_stored(const StoredTensor& stored);

// Boxes one input of a sample. A tensor is copied and converted to the `declared` type. If that
// type is Unknown, a floating-point tensor is converted to `float_type`.
c10::IValue box_leaf(const Leaf& leaf, DType declared, DType float_type);

// Converts a boxed plain value, or a list of them, to an argument. LibTorch boxes element types,
// layouts and memory formats as integers, so `type` says what an integer means.
Argument unbox(const c10::IValue& value, c10::TypePtr type);

// Boxes the node's arguments in the order and with the types of the kernel's schema, filling in
// defaults. Throws Error for an unknown or missing argument.
Stack box_arguments(const Node& node, const Kernel& kernel, const ValueLookup& lookup);

// Replaces each list among a kernel's results by its elements, to match `Node::results`.
Stack flattened(Stack results);

}  // namespace twinlens
