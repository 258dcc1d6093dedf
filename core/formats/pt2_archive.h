// Reads the archive that torch.export.save writes in PyTorch 2.6 and later.
#pragma once

#include <optional>
#include <string>

#include "core/formats/zip_archive.h"
#include "core/graph/model.h"

namespace twinlens {

// The archive's root folder, if the archive holds an exported program.
std::optional<std::string> find_pt2_folder(const ZipArchive& archive);

// Reads the model in a .pt2 archive, whose entries lie under the root `folder`. Throws Damaged or
// Error, without the file's name.
Model read_pt2(ZipArchive& archive, const std::string& folder);

}  // namespace twinlens
