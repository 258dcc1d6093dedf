// Decodes sample pictures for the engine. It needs no QApplication.
#pragma once

#include "core/base/picture_decoder.h"

namespace twinlens {

Pixels decode_picture(std::string_view bytes);

}  // namespace twinlens
