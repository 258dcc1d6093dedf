// Reads the archive that torch.export.save writes in PyTorch 2.6 and later.
#pragma once

#include <string>

#include "core/formats/zip_archive.h"
#include "core/graph/model.h"

namespace twinlens {

// Reads the model in a .pt2 archive, whose entries lie under the root `folder`. Throws Damaged or
// Error, without the file's name.
Model read_pt2(ZipArchive& archive, const std::string& folder);

}  // namespace twinlens
