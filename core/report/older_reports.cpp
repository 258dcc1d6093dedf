#include "core/report/older_reports.h"

#include <ranges>
#include <string>

#include "core/base/number_text.h"

namespace twinlens {

Shape shape_from_text(std::string_view text) {
  Shape shape;
  if (text == "scalar") return shape;
  while (!text.empty()) {
    // An expression stands in brackets, and may hold an x, as in "(Max(1, s0))".
    const bool is_symbolic = text.starts_with('(');
    const std::size_t bracket = is_symbolic ? text.find(")x") : std::string_view::npos;
    const std::size_t end = std::min(
        is_symbolic ? std::min(bracket, text.size() - 1) + 1 : text.find('x'), text.size());
    const std::string_view size = text.substr(0, end);
    shape.push_back(is_symbolic && size.size() > 2
                        ? Dim{.symbol = std::string(size.substr(1, size.size() - 2))}
                        : Dim{parse_number<std::int64_t>(size).value_or(0)});
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return shape;
}

SettingValue setting_from_text(std::string_view text) {
  SettingValue value;
  if (const auto number = parse_number<std::int64_t>(text)) {
    value.content = *number;
  } else if (text.size() > 2 && text.starts_with('[')) {
    auto& list = value.content.emplace<SettingValue::List>();
    for (const auto item :
         std::views::split(text.substr(1, text.size() - 2), std::string_view(", "))) {
      list.emplace_back().content =
          parse_number<std::int64_t>({item.begin(), item.end()}).value_or(0);
    }
  }
  if (setting_text(value) != text) value.content.emplace<Option>().name = text;
  return value;
}

Difference difference_from_text(DifferenceKind kind, std::string_view text) {
  // A constant that is itself named "weight" was shown as "weight differs by up to 0.1".
  const bool is_main_weight = kind == DifferenceKind::Weights && text.starts_with("weight ") &&
                              !text.starts_with("weight differs");
  return is_main_weight ? Difference(WeightsDiffer()) : SavedDifference{kind, std::string(text)};
}

std::optional<std::uint64_t> count_from_caution(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
  return parse_number<std::uint64_t>(text.substr(0, text.find(' ')));
}

}  // namespace twinlens
