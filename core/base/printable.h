// Small helpers for text that is shown to the user.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace twinlens {

// Escapes each control character as `\xNN`, so that text from a model or a user cannot control a
// terminal or break a document. With `keep_line_breaks`, newlines are not escaped.
std::string printable(std::string_view text, bool keep_line_breaks = false);

// The text with its ASCII letters in lower case.
std::string lower_case(std::string text);

// A count and its noun, with an "s" added unless the count is one: "1 sample", "2 samples".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace twinlens
