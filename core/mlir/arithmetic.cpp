#include "core/mlir/arithmetic.h"

#include <fmt/format.h>
#include <algorithm>
#include "core/base/error.h"

namespace twinlens::mlir {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

// Writes `if_true if condition else if_false`.
MlirValue write_select(BodyBuilder& body, const MlirValue& condition, const MlirValue& if_true,
                       const MlirValue& if_false) {
  const MlirValue result = body.new_value(if_true.type);
  body.line(fmt::format(
      "{} = torch.prim.If {} -> ({}) {{ torch.prim.If.yield{} }} else {{ torch.prim.If.yield{} }}",
      result.name, condition.name, result.type, names_and_types({if_true}),
      names_and_types({if_false})));
  return result;
}

// Writes an operation whose operands are all ints or all floats.
MlirValue write_numeric(BodyBuilder& body, const std::string& name, const MlirValues& operands) {
  const std::string& type = operands.at(0).type;
  const std::string suffix = type == float_type ? ".float" : ".int";
  if (is_among(name, {"add", "sub", "mul", "neg", "floordiv"})) {
    return body.call_one("aten." + name + suffix, operands, type);
  }
  if (is_among(name, {"eq", "ne", "lt", "le", "gt", "ge"})) {
    return body.call_one("aten." + name + suffix, operands, bool_type);
  }
  if (name == "mod") return body.call_one("aten.remainder" + suffix, operands, type);
  if (name == "truediv") return body.call_one("aten.div" + suffix, operands, float_type);
  if (name == "_sym_sqrt") return body.call_one("aten.sqrt" + suffix, operands, float_type);
  if (name == "sym_max" || name == "sym_min") {
    return body.call_one("prim." + name.substr(4) + suffix, operands, type);
  }
  if (name == "pow") {
    return body.converted(body.call_one("aten.pow" + suffix, operands, float_type), type);
  }
  if (name == "floor" || name == "ceil") {
    return type == int_type ? operands[0]
                            : body.call_one("aten." + name + suffix, operands, int_type);
  }
  if (name == "lshift" || name == "rshift") {
    return body.call_one("aten.__" + name + "__.int", operands, type);
  }
  if (name == "and_" || name == "or_") {
    return body.call_one("aten.__" + name + "_.int", operands, type);
  }
  fail("the dialect has no such arithmetic");
}

}  // namespace

MlirValue write_arithmetic(BodyBuilder& body, const std::string& op, MlirValues operands) {
  const std::string name = op.substr(op.rfind(':') + 1);
  const auto having = [&](const char* type) {
    return std::ranges::count(operands, type, &MlirValue::type);
  };
  if (name == "pos") return operands.at(0);
  if (name == "sym_float") return body.converted(operands.at(0), float_type);
  if (name == "sym_int" || name == "trunc") return body.converted(operands.at(0), int_type);
  if (name == "sym_not") {
    return body.call_one("aten.__not__", {body.converted(operands.at(0), bool_type)}, bool_type);
  }
  if (name == "sym_ite") return write_select(body, operands.at(0), operands.at(1), operands.at(2));
  if ((name == "and_" || name == "or_") && having(bool_type) == 2) {
    return body.call_one("aten.__" + name + "_.bool", operands, bool_type);
  }
  const char* common = having(float_type) > 0 ? float_type : int_type;
  for (MlirValue& operand : operands) operand = body.converted(operand, common);
  return write_numeric(body, name, operands);
}

}  // namespace twinlens::mlir
