#include "core/base/printable.h"

#include <fmt/format.h>

namespace twinlens {

std::string printable(std::string_view text, bool keep_line_breaks) {
  std::string result;
  result.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const auto next = static_cast<unsigned char>(at + 1 < text.size() ? text[at + 1] : 0);
    if (byte == 0xc2 && next >= 0x80 && next < 0xa0) {  // The C1 controls, in UTF-8.
      result += fmt::format("\\x{:02x}", next);
      ++at;
    } else if ((byte < 0x20 || byte == 0x7f) && (byte != '\n' || !keep_line_breaks)) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += text[at];
    }
  }
  return result;
}

std::string lower_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return text;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace twinlens
