// Turns the bytes of a file that a user has edited into text.
#pragma once

#include <string>
#include <string_view>

namespace twinlens {

// The text in `encoding`, as ICU names it, with a question mark for each character that the
// encoding lacks. The file's own encoding is that of its byte order mark, or else UTF-8. Throws
// Error, naming `path`.
std::string decode_text(std::string_view bytes, const char* encoding, const std::string& path);

}  // namespace twinlens
