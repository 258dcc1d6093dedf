// Feeds bytes to the parsers that Twinlens has of its own.
#pragma once

#include <string_view>

namespace twinlens {

// "pt2", "pickle", "npy", "safetensors", "report" or "rules". Returns whether the parser took the
// bytes. A refusal is no failure; any other exception gets through.
bool parses(std::string_view parser, std::string_view bytes);

}  // namespace twinlens
