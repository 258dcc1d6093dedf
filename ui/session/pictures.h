// Decodes sample pictures for the engine. It needs no QApplication.
#pragma once

#include "core/base/picture_decoder.h"

namespace twinlens {

// Decodes a PNG or JPEG file to RGB pixels. Throws Damaged if the bytes are neither.
Pixels decode_picture(std::string_view bytes);

}  // namespace twinlens
