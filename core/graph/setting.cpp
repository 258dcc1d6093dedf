#include "core/graph/setting.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <optional>
#include <ranges>

namespace twinlens {
namespace {

std::optional<double> number_of(const SettingValue& value) {
  if (const auto* whole = value.get<std::int64_t>()) return static_cast<double>(*whole);
  const auto* real = value.get<double>();
  return real != nullptr ? std::optional(*real) : std::nullopt;
}

struct SettingSpeller {
  std::string operator()(std::monostate /*none*/) const { return "None"; }
  std::string operator()(ValueSource source) const {
    return source == ValueSource::Stored ? "stored" : "dynamic";
  }
  std::string operator()(bool flag) const { return flag ? "True" : "False"; }
  std::string operator()(std::int64_t number) const { return std::to_string(number); }
  std::string operator()(double number) const { return fmt::format("{}", number); }
  std::string operator()(std::complex<double> z) const {
    return fmt::format("({}{:+}j)", z.real(), z.imag());
  }
  std::string operator()(const std::string& text) const { return '"' + text + '"'; }
  std::string operator()(DType dtype) const { return std::string(dtype_name(dtype)); }
  std::string operator()(const Option& option) const { return option.name; }
  std::string operator()(const SettingValue::List& list) const {
    return fmt::format("[{}]", fmt::join(list | std::views::transform(setting_text), ", "));
  }
};

}  // namespace

bool SettingValue::operator==(const SettingValue& other) const {
  const std::optional<double> ours = number_of(*this);
  const std::optional<double> theirs = number_of(other);
  // Two large whole numbers may round to one double.
  if (!ours || !theirs || (get<double>() == nullptr && other.get<double>() == nullptr)) {
    return content == other.content;
  }
  return (*ours == *theirs && std::signbit(*ours) == std::signbit(*theirs)) ||
         (std::isnan(*ours) && std::isnan(*theirs));
}

std::size_t hash_of(const SettingValue& value) {
  if (const std::optional<double> number = number_of(value)) {
    return std::isnan(*number) ? 1 : std::hash<double>()(*number) + 2;
  }
  std::size_t hash = value.content.index();
  const auto mix = [&](std::size_t part) { hash = (hash * 31) + part + 1; };
  if (const auto* list = value.get<SettingValue::List>()) {
    for (const SettingValue& item : *list) mix(hash_of(item));
  }
  if (const auto* source = value.get<ValueSource>()) mix(static_cast<std::size_t>(*source));
  if (const auto* flag = value.get<bool>()) mix(*flag ? 1 : 0);
  if (const auto* z = value.get<std::complex<double>>()) mix(std::hash<double>()(std::abs(*z)));
  if (const auto* text = value.get<std::string>()) mix(std::hash<std::string>()(*text));
  if (const auto* dtype = value.get<DType>()) mix(static_cast<std::size_t>(*dtype));
  if (const auto* option = value.get<Option>()) mix(std::hash<std::string>()(option->name));
  return hash;
}

std::string setting_text(const SettingValue& value) {
  return std::visit(SettingSpeller(), value.content);
}

}  // namespace twinlens
