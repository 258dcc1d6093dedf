// Opens a model file, telling formats apart by their content.
#pragma once

#include <filesystem>

#include "core/formats/zip_archive.h"
#include "core/graph/model.h"

namespace twinlens {

// TorchScript needs LibTorch, so its reader is passed in. It throws like `read_pt2`.
using ScriptReader = Model (*)(ZipArchive& archive, const Bytes& file);

// Throws Error, naming the file, the cause and the remedy.
Model read_model(const std::filesystem::path& path, ScriptReader read_script);

}  // namespace twinlens
