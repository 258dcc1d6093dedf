// Converts between the IR's arguments and LibTorch's boxed values.
#pragma once

#include <functional>

#include "core/graph/model.h"
#include "core/runtime/kernel.h"

namespace twinlens {

using Lookup = std::function<c10::IValue(ValueId)>;

// As it stands, with no schema to say what type is wanted.
c10::IValue box_plain(const Argument& argument, const Lookup& lookup);
// The same for each element of a list.
Stack box_each(const Argument& list, const Lookup& lookup);
c10::IValue box_stored(const StoredTensor& stored);
// A tensor is copied, in the declared type or, if that is unknown and it is floating, in
// `float_type`.
c10::IValue box_leaf(const Leaf& leaf, DType declared, DType float_type);
// A plain value, or a list of them. `type` tells which integers are types, layouts or formats.
Argument unbox(const c10::IValue& value, c10::TypePtr type);

// The node's arguments in the order and the types that the kernel takes.
Stack box_arguments(const Node& node, const Kernel& kernel, const Lookup& lookup);

// With each list replaced by its elements, as a node lists its results.
Stack flattened(Stack results);

}  // namespace twinlens
