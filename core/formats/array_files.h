// Files of plain arrays: NumPy's .npy and .npz, and safetensors. Their data stays where it is.
#pragma once

#include "core/formats/torch_save.h"
#include "core/formats/zip_archive.h"

namespace twinlens {

bool is_npy(std::string_view bytes);
bool is_safetensors(std::string_view bytes);

// These throw like `read_torch_save`.
Saved read_npy(const Bytes& bytes);
Saved read_npz(ZipArchive& archive);
Saved read_safetensors(const Bytes& bytes);

}  // namespace twinlens
