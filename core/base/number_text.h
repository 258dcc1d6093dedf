// Reads a number the same way in every locale.
#pragma once

#include <charconv>
#include <memory>
#include <optional>
#include <string_view>

namespace twinlens {

// Parses `text` as a number. Returns nothing unless the whole text is one number that fits the
// type.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const char* const last = std::to_address(text.end());
  const auto [end, status] = std::from_chars(std::to_address(text.begin()), last, number);
  return status == std::errc() && end == last ? std::optional(number) : std::nullopt;
}

}  // namespace twinlens
