// Reads TorchScript files: traced, scripted or frozen.
#pragma once

#include "core/formats/zip_archive.h"
#include "core/graph/model.h"

namespace twinlens {

// Reads a TorchScript model. `file` holds the bytes of `archive`. Throws Error, without the file's
// name.
//
// Loading runs the file's own __setstate__ code. That code is first checked for operators that
// access files or the network, but the check is not a sandbox.
Model read_torchscript(ZipArchive& archive, const Bytes& file);

}  // namespace twinlens
