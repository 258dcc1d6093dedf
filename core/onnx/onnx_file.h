// Reads an ONNX file. Its nodes keep their own names and operators, and get the canonical operators
// and argument names of their ATen counterparts.
#pragma once

#include <filesystem>
#include <string>

#include "core/graph/model.h"

namespace twinlens {

// Takes a serialised ModelProto, and returns a serialised GraphProto with the types of its outputs,
// or nothing. It is passed in because only ONNX Runtime knows the types of its own operators.
using InferOnnxTypes = std::string (*)(const std::string& model);

// `path` is where `file` came from, and says where its external data is. `infer_types` may be null.
// Throws Damaged or Error, without the file's name.
Model read_onnx(const Bytes& file, const std::filesystem::path& path, InferOnnxTypes infer_types);

}  // namespace twinlens
