// Decodes sample pictures. It needs no QApplication.
#pragma once

#include <QImage>

#include "core/base/picture_decoder.h"

namespace twinlens {

// Decodes a file in one of the formats of `picture_format`, and turns it upright. Throws Damaged
// for a broken file, and Error for one that is too large.
QImage decode_image(std::string_view bytes);

// The same as RGB pixels, for the engine.
Pixels decode_picture(std::string_view bytes);

}  // namespace twinlens
