// Reads files of plain arrays: NumPy's .npy and .npz, and safetensors. Uncompressed data is not
// copied. The readers throw Damaged for a malformed file and Error for unsupported content, without
// the file's name.
#pragma once

#include "core/formats/torch_save.h"
#include "core/formats/zip_archive.h"

namespace twinlens {

// Whether the bytes start like a .npy file.
bool is_npy(std::string_view bytes);

// Whether the bytes start like a safetensors file: a 64-bit length, then a JSON object.
bool is_safetensors(std::string_view bytes);

// The element type for NumPy's code, such as "f4". Throws Error for text and objects.
DType numpy_dtype(std::string_view code);

// Reads a .npy file as one tensor.
SavedValue read_npy(const Bytes& bytes);

// Reads a .npz file as a dict of tensors, or as a sequence if its arrays were saved without names.
// An array of text or objects is marked as unreadable.
SavedValue read_npz(ZipArchive& archive);

// Reads a safetensors file as a dict of tensors.
SavedValue read_safetensors(const Bytes& bytes);

}  // namespace twinlens
