// Kernels for plain Python values: the arithmetic on sizes in a graph with dynamic shapes, and
// lists and tuples.

#include <cmath>
#include <unordered_map>

#include "core/base/error.h"
#include "core/runtime/kernel.h"

namespace twinlens {
namespace {

using c10::IValue;
using Function = std::function<IValue(const Stack&)>;

double real(const IValue& value) { return value.toScalar().toDouble(); }
std::int64_t whole(const IValue& value) { return value.toScalar().toLong(); }

// Wraps a binary operation. It computes in doubles if either operand is a float, and otherwise in
// integers.
template <typename Operation>
Function binary(Operation operation) {
  return [operation](const Stack& s) -> IValue {
    if (s.at(0).isDouble() || s.at(1).isDouble()) return operation(real(s[0]), real(s[1]));
    return operation(whole(s[0]), whole(s[1]));
  };
}

template <typename Operation>
Function bitwise(Operation operation) {
  return [operation](const Stack& s) -> IValue {
    const std::int64_t result = operation(whole(s.at(0)), whole(s.at(1)));
    return s[0].isBool() && s[1].isBool() ? IValue(result != 0) : IValue(result);
  };
}

template <typename Round>
Function rounding(Round round) {
  return [round](const Stack& s) -> IValue {
    return s.at(0).isDouble() ? whole(round(real(s[0]))) : whole(s[0]);
  };
}

// Python's `%`. Unlike in C++, the result has the divisor's sign.
template <typename Number>
Number modulo(Number a, Number b) {
  if (b == 0) fail("division by zero");
  Number rest = 0;
  if constexpr (std::is_integral_v<Number>) {
    rest = b == -1 ? 0 : a % b;
  } else {
    rest = std::fmod(a, b);
  }
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <typename Number>
Number floor_divide(Number a, Number b) {
  const Number multiple = a - modulo(a, b);
  if constexpr (std::is_integral_v<Number>) {
    return b == -1 ? -multiple : multiple / b;
  } else {
    return std::round(multiple / b);
  }
}

IValue power(const Stack& s) {
  const double result = std::pow(real(s.at(0)), real(s.at(1)));
  const bool stays_whole = !s[0].isDouble() && !s[1].isDouble() && whole(s[1]) >= 0;
  return stays_whole ? IValue(whole(result)) : IValue(result);
}

std::int64_t power_of_two(std::int64_t exponent) {
  if (exponent < 0 || exponent > 62) fail("cannot shift by {} bits", exponent);
  return std::int64_t{1} << exponent;
}

// Builds a typed list. The arguments are the element type, as TorchScript spells it, and the
// elements.
IValue make_list(const Stack& s) {
  const std::unordered_map<std::string, c10::TypePtr> types{
      {"Tensor", c10::TensorType::get()},
      {"int", c10::IntType::get()},
      {"float", c10::FloatType::get()},
      {"bool", c10::BoolType::get()},
      {"Tensor?", c10::OptionalType::ofTensor()}};
  const auto type = types.find(s.at(0).toStringRef());
  const c10::impl::GenericList list(type != types.end() ? type->second : c10::AnyType::get());
  for (const IValue& item : s.at(1).toListRef()) list.push_back(item);
  return list;
}

// Checks that a tuple or list has the expected length, and returns its elements as a list. The
// interpreter turns them into the node's results.
IValue unpack(const Stack& s) {
  const c10::impl::GenericList list(c10::AnyType::get());
  const auto elements =
      s.at(0).isTuple() ? s[0].toTupleRef().elements().asArrayRef() : s[0].toListRef();
  if (std::ssize(elements) != s.at(1).toInt()) {
    fail("it unpacks {} values into {}", elements.size(), s[1].toInt());
  }
  for (const IValue& item : elements) list.push_back(item);
  return list;
}

std::unordered_map<std::string, Function> make_functions() {
  const Function truncate = rounding([](double x) { return std::trunc(x); });
  return {
      {"_operator::add", binary(std::plus<>())},
      {"_operator::sub", binary(std::minus<>())},
      {"_operator::mul", binary(std::multiplies<>())},
      {"_operator::truediv", [](const Stack& s) { return real(s.at(0)) / real(s.at(1)); }},
      {"_operator::floordiv", binary([](auto a, auto b) { return floor_divide(a, b); })},
      {"_operator::mod", binary([](auto a, auto b) { return modulo(a, b); })},
      {"_operator::pow", power},
      {"_operator::neg", [](const Stack& s) { return IValue(-s.at(0).toScalar()); }},
      {"_operator::pos", [](const Stack& s) { return s.at(0); }},
      {"_operator::eq", binary(std::equal_to<>())},
      {"_operator::ne", binary(std::not_equal_to<>())},
      {"_operator::lt", binary(std::less<>())},
      {"_operator::le", binary(std::less_equal<>())},
      {"_operator::gt", binary(std::greater<>())},
      {"_operator::ge", binary(std::greater_equal<>())},
      {"_operator::and_", bitwise(std::bit_and<>())},
      {"_operator::or_", bitwise(std::bit_or<>())},
      {"_operator::lshift", bitwise([](auto a, auto b) { return a * power_of_two(b); })},
      {"_operator::rshift",
       bitwise([](auto a, auto b) { return floor_divide(a, power_of_two(b)); })},
      {"twinlens::list", make_list},
      {"twinlens::tuple",
       [](const Stack& s) { return c10::ivalue::Tuple::create(s.at(0).toListRef().vec()); }},
      {"twinlens::unpack", unpack},
      {"prim::RaiseException",
       [](const Stack& s) -> IValue {
         fail("the model refuses its input: {}", s.at(0).toStringRef());
       }},
      {"math::trunc", truncate},
      {"math::floor", rounding([](double x) { return std::floor(x); })},
      {"math::ceil", rounding([](double x) { return std::ceil(x); })},
      {"torch::sym_int", truncate},
      {"torch::sym_float", [](const Stack& s) { return real(s.at(0)); }},
      {"torch::sym_not", [](const Stack& s) { return real(s.at(0)) == 0; }},
      {"torch::sym_ite", [](const Stack& s) { return s.at(real(s.at(0)) != 0 ? 1 : 2); }},
      {"torch::sym_max", binary([](auto a, auto b) { return std::max(a, b); })},
      {"torch::sym_min", binary([](auto a, auto b) { return std::min(a, b); })},
      {"torch::_sym_sqrt", [](const Stack& s) { return std::sqrt(real(s.at(0))); }},
  };
}

}  // namespace

std::optional<Kernel> find_scalar_kernel(const Node& node) {
  static const auto functions = make_functions();
  const auto found = functions.find(node.op);
  if (found == functions.end()) return std::nullopt;
  return Kernel{nullptr, [&function = found->second](Stack& stack) { stack = {function(stack)}; }};
}

}  // namespace twinlens
