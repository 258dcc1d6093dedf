#include "core/base/error.h"

#include <fmt/format.h>

#include <algorithm>
#include <new>

namespace twinlens {

std::string format_message(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string explain(const std::exception& exception) {
  std::string text = exception.what();
  // LibTorch's CPU allocator throws its general exception type, so only the message identifies it.
  if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr ||
      text.find("can't allocate memory") != std::string::npos) {
    return "Out of memory. Close other programs, or use smaller samples.";
  }
  if (dynamic_cast<const Error*>(&exception) != nullptr) return text;
  const std::size_t start = std::min(text.find_first_not_of('\n'), text.size());
  return text.substr(start, text.find('\n', start) - start);
}

}  // namespace twinlens
