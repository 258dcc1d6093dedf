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

// "jpeg", "png", "webp", "bmp" or "tiff" if the bytes start like such a file; otherwise null.
inline const char* picture_format(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.starts_with("\xff\xd8\xff")) return "jpeg";
  if (bytes.starts_with("\x89PNG")) return "png";
  if (bytes.starts_with("II*\0"sv) || bytes.starts_with("MM\0*"sv)) return "tiff";
  if (bytes.size() < 18) return nullptr;
  if (bytes.starts_with("RIFF") && bytes.substr(8, 4) == "WEBP") return "webp";
  return bytes.starts_with("BM") && bytes.substr(15, 3) == "\0\0\0"sv ? "bmp" : nullptr;
}

// Decodes the bytes of a file in one of those formats. Throws Damaged if they are not a valid
// image.
using PictureDecoder = std::function<Pixels(std::string_view)>;

}  // namespace twinlens
