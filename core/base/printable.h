// Keeps text from models and users from acting on a terminal or breaking a document.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace twinlens {

// Spells each control character as `\xNN`. Messages of several lines may keep their line breaks.
std::string printable(std::string_view text, bool keep_line_breaks = false);

// "1 sample", "2 samples".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace twinlens
