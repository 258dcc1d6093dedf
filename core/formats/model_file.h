// Opens a model file, telling formats apart by their content.
#pragma once

#include <filesystem>

#include "core/graph/model.h"

namespace twinlens {

// Throws Error, naming the file, the cause and the remedy.
Model read_model(const std::filesystem::path& path);

// Whether torch.save wrote this file, as it does a sample.
bool is_torch_save(const std::filesystem::path& path);

}  // namespace twinlens
