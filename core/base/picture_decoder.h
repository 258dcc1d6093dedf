// The engine decodes no picture itself: Qt does that well, and the engine has no Qt.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace twinlens {

// Upright, without transparency, in rows of red, green and blue bytes.
struct Pixels {
  std::int64_t width = 0;
  std::int64_t height = 0;
  std::string rgb;
};

// Takes a JPEG or PNG file's bytes. Throws Damaged.
using PictureDecoder = std::function<Pixels(std::string_view)>;

}  // namespace twinlens
