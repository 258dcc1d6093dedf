// Tells the formats of sample and label files apart, by their content.
#pragma once

#include <filesystem>
#include <functional>

#include "core/formats/torch_save.h"

namespace twinlens {

// Whether the bytes are those of a .pt, .npy, .npz or .safetensors file. Throws Damaged for a
// broken archive.
bool holds_tensors(const Bytes& bytes);

// Reads such a file. For any other, throws Error with what the file is, but not its name.
SavedValue read_tensors(const Bytes& bytes);

// Whether `path` is a folder, or a file whose content is tensors, arrays or an image.
bool holds_samples(const std::filesystem::path& path);

// Calls `read`, and adds the file's name to any error of it, and the remedy for damage.
void naming_errors(const std::string& name, const std::function<void()>& read);

}  // namespace twinlens
