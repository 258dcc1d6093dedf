// The names of enumerators in files and messages. They follow from the enumerators themselves:
// `Cause::OutlierChannels` is "outlier_channels".
#pragma once

#include <algorithm>
#include <array>
#include <magic_enum/magic_enum.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace twinlens {

// "OutlierChannels" as "outlier_channels".
inline std::string snake_case(std::string_view name) {
  std::string words;
  for (const char letter : name) {
    const bool is_capital = letter >= 'A' && letter <= 'Z';
    if (is_capital && !words.empty()) words += '_';
    words += is_capital ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return words;
}

// The enumerator's name in snake case.
template <typename Enum>
std::string_view enum_name(Enum value) {
  static const auto names = [] {
    std::array<std::string, magic_enum::enum_count<Enum>()> all;
    std::ranges::transform(magic_enum::enum_names<Enum>(), all.begin(), snake_case);
    return all;
  }();
  return names.at(magic_enum::enum_index(value).value_or(names.size()));
}

// The same name with hyphens, as command lines spell words: "max-error".
template <typename Enum>
std::string hyphenated_name(Enum value) {
  std::string name(enum_name(value));
  std::ranges::replace(name, '_', '-');
  return name;
}

// The enumerator that has this name, with underscores or with hyphens, if there is one.
template <typename Enum>
std::optional<Enum> enum_named(std::string_view name) {
  for (const Enum value : magic_enum::enum_values<Enum>()) {
    if (std::ranges::equal(enum_name(value), name,
                           [](char a, char b) { return a == (b == '-' ? '_' : b); })) {
      return value;
    }
  }
  return std::nullopt;
}

}  // namespace twinlens
