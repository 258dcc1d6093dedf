// Reads TorchScript files: traced, scripted or frozen. TorchScript and quantized tensors are
// deprecated, so all that needs them stays in this folder.
#pragma once

#include "core/formats/zip_archive.h"
#include "core/graph/model.h"

namespace twinlens {

// Loading runs the file's own __setstate__ code. That code is screened first for operators that
// reach files or the network, but this is no sandbox. Throws Error, without the file's name.
Model read_torchscript(ZipArchive& archive, const Bytes& file);

}  // namespace twinlens
