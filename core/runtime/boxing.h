// Converts between the IR's arguments and LibTorch's boxed values.
#pragma once

#include <functional>

#include "core/runtime/kernel.h"

namespace twinlens {

using Lookup = std::function<c10::IValue(ValueId)>;

// An argument that is no list, as it stands.
c10::IValue box_plain(const Argument& argument, const Lookup& lookup);

// The node's arguments in the order and the types that the kernel takes.
Stack box_arguments(const Node& node, const Kernel& kernel, const Lookup& lookup);

// With each list replaced by its elements, as a node lists its results.
Stack flattened(Stack results);

}  // namespace twinlens
