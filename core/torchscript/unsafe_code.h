// Checks TorchScript source code for unsafe operators before LibTorch loads it.
#pragma once

#include "core/formats/zip_archive.h"

namespace twinlens {

// Throws Error if the archive's code names an operator that accesses files, the network, the
// terminal or the profiler.
void reject_unsafe_code(ZipArchive& archive);

}  // namespace twinlens
