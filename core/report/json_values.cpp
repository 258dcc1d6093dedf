#include "core/report/json_values.h"

#include <fmt/format.h>

#include <charconv>

#include "core/base/number_text.h"
#include "core/base/overloaded.h"

namespace twinlens {

WrittenJson any_number_json(double number) {
  return std::isfinite(number) ? WrittenJson(number) : WrittenJson(fmt::format("{}", number));
}

double read_any_number(const ReadJson& json) {
  if (!json.is_string()) return json.get<double>();
  const std::optional<double> number = parse_number<double>(json.get_ref<const std::string&>());
  require(number.has_value(), "it holds text in place of a number");
  return number.value_or(0);
}

WrittenJson special_json(Hash hash) { return fmt::format("{:016x}", hash.value); }

WrittenJson special_json(DType dtype) { return dtype_name(dtype); }

WrittenJson special_json(QuantizerKind kind) { return hyphenated_name(kind); }

WrittenJson special_json(const Dim& dim) {
  return dim.is_fixed() ? WrittenJson(dim.size) : WrittenJson(dim.symbol);
}

WrittenJson special_json(const SettingValue& value) {
  using Json = WrittenJson;
  return std::visit(
      Overloaded{
          [](std::monostate) { return Json(); },
          [](ValueSource source) { return Json{{"source", enum_name(source)}}; },
          [](double number) {
            return std::isfinite(number) ? Json(number) : Json{{"number", any_number_json(number)}};
          },
          [](std::complex<double> z) {
            return Json{
                {"complex", Json::array({any_number_json(z.real()), any_number_json(z.imag())})}};
          },
          [](DType dtype) { return Json{{"dtype", dtype_name(dtype)}}; },
          [](const Option& option) { return Json{{"option", option.name}}; },
          [](const SettingValue::List& list) { return FieldWriter::json_of(list); },
          [](const auto& plain) { return Json(plain); }},
      value.content);
}

void read_special(const ReadJson& json, Hash& hash) {
  const auto& digits = json.get_ref<const std::string&>();
  const char* const last = std::to_address(digits.end());
  require(digits.size() == 16 && std::from_chars(digits.data(), last, hash.value, 16).ptr == last,
          "a hash is not 16 hexadecimal digits");
}

void read_special(const ReadJson& json, DType& dtype) {
  dtype = dtype_named(json.get_ref<const std::string&>());
}

void read_special(const ReadJson& json, Dim& dim) {
  if (json.is_string()) {
    json.get_to(dim.symbol);
  } else {
    json.get_to(dim.size);
  }
}

namespace {

void read_setting(const ReadJson& json, SettingValue& value, int depth) {
  require(depth < 64, "an argument is nested too deeply");
  auto& content = value.content;
  if (json.is_boolean()) content = json.get<bool>();
  if (json.is_number_integer()) content = json.get<std::int64_t>();
  if (json.is_number_float()) content = json.get<double>();
  if (json.is_string()) content = json.get<std::string>();
  if (json.is_array()) {
    auto& list = content.emplace<SettingValue::List>();
    for (const ReadJson& item : json) read_setting(item, list.emplace_back(), depth + 1);
  }
  if (json.contains("source")) FieldReader::read(json["source"], content.emplace<ValueSource>());
  if (json.contains("number")) content = read_any_number(json["number"]);
  if (json.contains("dtype")) read_special(json["dtype"], content.emplace<DType>());
  if (json.contains("option")) content = Option{json["option"].get<std::string>()};
  if (json.contains("complex")) {
    const ReadJson& parts = json["complex"];
    content = std::complex(read_any_number(parts.at(0)), read_any_number(parts.at(1)));
  }
}

}  // namespace

void read_special(const ReadJson& json, SettingValue& value) { read_setting(json, value, 0); }

WrittenJson special_json(RepairKind kind) { return hyphenated_name(kind); }

}  // namespace twinlens
