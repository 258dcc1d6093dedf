// Identifies a sample by its content.
#pragma once

#include "core/base/hash.h"
#include "core/graph/model.h"

namespace twinlens {

// The hash of the sample's types, shapes and values. It reads only the sample's own elements, and
// not the rest of the file that they lie in.
Hash hash_of(const Sample& sample);

}  // namespace twinlens
