#include "core/mlir/body_builder.h"

#include <fmt/ranges.h>
#include <bit>
#include <cmath>
#include <ranges>
#include "core/base/error.h"
#include "core/mlir/syntax.h"
#include "core/runtime/schema.h"

namespace twinlens::mlir {
namespace {

// MLIR reads a location's line as a 32-bit number.
constexpr std::size_t max_line_number = 999'999'999;

}  // namespace

std::string names_of(const MlirValues& values) {
  return fmt::format("{}", fmt::join(values | std::views::transform(&MlirValue::name), ", "));
}

std::string types_of(const MlirValues& values) {
  return fmt::format("{}", fmt::join(values | std::views::transform(&MlirValue::type), ", "));
}

std::string names_and_types(const MlirValues& values) {
  return values.empty() ? "" : ' ' + names_of(values) + " : " + types_of(values);
}

void BodyBuilder::set_location(const Node* node) {
  location_.clear();
  if (node == nullptr) return;
  const auto& [file, number] = node->source;
  const bool has_line = number && *number <= max_line_number;
  location_ = fmt::format(" loc({}{})", string_literal(node->name),
                          has_line ? fmt::format("({}:{}:0)", string_literal(file), *number) : "");
}

MlirValue BodyBuilder::new_value(std::string type) {
  return {fmt::format("%{}", count_++), std::move(type)};
}

void BodyBuilder::bare_line(const std::string& text) {
  text_.append(2 * static_cast<std::size_t>(depth_), ' ').append(text) += '\n';
}

MlirValue BodyBuilder::define(const std::string& text, std::string type) {
  MlirValue value = new_value(std::move(type));
  line(value.name + " = " + text);
  return value;
}

MlirValues BodyBuilder::call(const std::string& name, const MlirValues& operands,
                             const std::vector<std::string>& result_types) {
  MlirValues results;
  for (const std::string& type : result_types) results.push_back(new_value(type));
  const std::string start = results.empty() ? "" : names_of(results) + " = ";
  if (is_in_dialect(name, operands.size())) {
    line(fmt::format("{}torch.{} {} : {}{}", start, name, names_of(operands), types_of(operands),
                     results.empty() ? "" : " -> " + types_of(results)));
  } else {
    line(fmt::format("{}torch.operator {}({}) : ({}) -> ({})", start,
                     string_literal("torch." + name), names_of(operands), types_of(operands),
                     types_of(results)));
  }
  return results;
}

MlirValue BodyBuilder::integer(std::int64_t number) {
  return define(fmt::format("torch.constant.int {}", number), int_type);
}

MlirValue BodyBuilder::list(const MlirValues& items, std::string_view element) {
  const std::string type = fmt::format("!torch.list<{}>", element);
  return define(fmt::format("torch.prim.ListConstruct {} : ({}) -> {}", names_of(items),
                            types_of(items), type),
                type);
}

MlirValue BodyBuilder::constant(const Argument& argument, std::string_view wanted) {
  const std::optional<double> number = argument.number();
  if (const auto* flag = argument.get<bool>(); flag != nullptr || (number && wanted == "bool")) {
    return define(fmt::format("torch.constant.bool {}", flag != nullptr ? *flag : number != 0.0),
                  bool_type);
  }
  if (const auto* whole = argument.get<std::int64_t>(); whole != nullptr && wanted != "float") {
    return integer(*whole);
  }
  if (number) {
    return define(std::isfinite(*number) ? fmt::format("torch.constant.float {:.16e}", *number)
                                         : fmt::format("torch.constant.float 0x{:016X}",
                                                       std::bit_cast<std::uint64_t>(*number)),
                  float_type);
  }
  if (const auto* text = argument.get<std::string>()) {
    return define("torch.constant.str " + string_literal(*text), "!torch.str");
  }
  if (argument.get<std::monostate>() != nullptr) {
    return define("torch.constant.none", "!torch.none");
  }
  if (argument.get<std::complex<double>>() != nullptr) {
    fail("it takes a complex number, for which the dialect has no constant");
  }
  if (const std::optional<std::int64_t> code = enum_number(argument)) return integer(*code);
  return define("torch.constant.device " + string_literal(argument.get<Option>()->name),
                "!torch.Device");
}

MlirValue BodyBuilder::converted(const MlirValue& number, const std::string& type) {
  if (number.type == type) return number;
  if (type == float_type) return call_one("aten.Float.Scalar", {number}, type);
  const std::string from = number.type.substr(std::string_view("!torch.").size());
  if (type == bool_type) {
    return call_one(from.starts_with("vtensor") ? "aten.Bool.Tensor" : "aten.Bool." + from,
                    {number}, type);
  }
  return call_one("aten.Int." + from, {number}, type);
}

MlirValues BodyBuilder::cast(MlirValues values, const MlirValues& counterparts) {
  for (std::size_t at = 0; at < values.size(); ++at) {
    const std::string& type = counterparts.at(at).type;
    if (values[at].type == type) continue;
    values[at] = define(
        fmt::format("torch.tensor_static_info_cast{} to {}", names_and_types({values[at]}), type),
        type);
  }
  return values;
}

}  // namespace twinlens::mlir
