// Opens a model file, telling formats apart by their content.
#pragma once

#include <filesystem>

#include "core/formats/zip_archive.h"
#include "core/graph/model.h"

namespace twinlens {

// A function that reads a TorchScript archive. It is passed in because it needs LibTorch, which
// this library does not link. It throws Damaged or Error, without the file's name.
using ScriptReader = Model (*)(ZipArchive& archive, const Bytes& file);

// The same for an ONNX file, which needs the ONNX library.
using OnnxReader = Model (*)(const Bytes& file, const std::filesystem::path& path);

// Reads a torch.export, TorchScript or ONNX file. For any other or damaged file it throws Error,
// naming the file, the cause and the remedy.
Model read_model(const std::filesystem::path& path, ScriptReader read_script, OnnxReader read_onnx);

}  // namespace twinlens
