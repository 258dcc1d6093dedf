#pragma once

#include "core/formats/zip_archive.h"

namespace twinlens {

// Throws Error if the archive's code names an operator that reaches outside the model.
void screen_source(ZipArchive& archive);

}  // namespace twinlens
