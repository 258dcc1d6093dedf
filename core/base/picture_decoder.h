// The interface through which the application gives the engine an image decoder. The decoder uses
// Qt, which `core` does not link.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace twinlens {

// A decoded image, rotated upright and without an alpha channel.
struct Pixels {
  std::int64_t width = 0;
  std::int64_t height = 0;
  std::string rgb;  // Row by row, three bytes per pixel: red, green and blue.
};

// Decodes the bytes of a JPEG or PNG file. Throws Damaged if they are not a valid image.
using PictureDecoder = std::function<Pixels(std::string_view)>;

}  // namespace twinlens
