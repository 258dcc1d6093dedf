#include "core/formats/python_arithmetic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>

namespace twinlens::python {
namespace {

using Numbers = std::span<const double>;

// The remainder has the sign of the divisor, where in C++ it has that of the dividend.
double modulo(double a, double b) {
  const double rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <typename Operation>
double arithmetic(double a, double b) {
  return Operation()(a, b);
}

template <typename Comparison>
double compare(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return undefined;
  return Comparison()(a, b) ? 1 : 0;
}

template <typename Operation>
double bitwise(double a, double b) {
  constexpr double largest = 0x1p62;
  if (!(std::abs(a) < largest) || !(std::abs(b) < largest)) return undefined;
  return static_cast<double>(
      Operation()(static_cast<std::int64_t>(a), static_cast<std::int64_t>(b)));
}

// `or` and `and` drop an undefined operand exactly where Python would not have evaluated it.
constexpr auto operators = std::to_array<BinaryOperator>({
    {"or", 1, [](double a, double b) { return a != 0 ? a : b; }},
    {"and", 2, [](double a, double b) { return a == 0 || std::isnan(a) ? a : b; }},
    {"==", comparison_precedence, compare<std::equal_to<>>},
    {"!=", comparison_precedence, compare<std::not_equal_to<>>},
    {"<", comparison_precedence, compare<std::less<>>},
    {"<=", comparison_precedence, compare<std::less_equal<>>},
    {">", comparison_precedence, compare<std::greater<>>},
    {">=", comparison_precedence, compare<std::greater_equal<>>},
    {"|", 5, bitwise<std::bit_or<>>},
    {"^", 6, bitwise<std::bit_xor<>>},
    {"&", 7, bitwise<std::bit_and<>>},
    {"<<", 8, [](double a, double b) { return a * std::exp2(b); }},
    {">>", 8, [](double a, double b) { return std::floor(a / std::exp2(b)); }},
    {"+", 9, arithmetic<std::plus<>>},
    {"-", 9, arithmetic<std::minus<>>},
    {"*", 10, arithmetic<std::multiplies<>>},
    {"/", 10, [](double a, double b) { return b == 0 ? undefined : a / b; }},
    {"//", 10, [](double a, double b) { return std::round((a - modulo(a, b)) / b); }},
    {"%", 10, modulo},
    {"**", sign_precedence + 1, [](double a, double b) { return std::pow(a, b); }},
});

struct NamedFunction {
  std::string_view name;
  Function function;
};

constexpr auto functions_of_one = std::to_array<NamedFunction>({
    {"abs", [](Numbers x) { return std::abs(x[0]); }},
    {"float", [](Numbers x) { return x[0]; }},
    {"int", [](Numbers x) { return std::trunc(x[0]); }},
    {"round", [](Numbers x) { return std::nearbyint(x[0]); }},  // Ties go to even, as in Python.
    {"trunc", [](Numbers x) { return std::trunc(x[0]); }},
    {"floor", [](Numbers x) { return std::floor(x[0]); }},
    {"ceil", [](Numbers x) { return std::ceil(x[0]); }},
    {"sqrt", [](Numbers x) { return std::sqrt(x[0]); }},
    {"log2", [](Numbers x) { return std::log2(x[0]); }},
    {"sin", [](Numbers x) { return std::sin(x[0]); }},
    {"cos", [](Numbers x) { return std::cos(x[0]); }},
    {"tan", [](Numbers x) { return std::tan(x[0]); }},
    {"asin", [](Numbers x) { return std::asin(x[0]); }},
    {"acos", [](Numbers x) { return std::acos(x[0]); }},
    {"atan", [](Numbers x) { return std::atan(x[0]); }},
    {"sinh", [](Numbers x) { return std::sinh(x[0]); }},
    {"cosh", [](Numbers x) { return std::cosh(x[0]); }},
    {"tanh", [](Numbers x) { return std::tanh(x[0]); }},
});

}  // namespace

const BinaryOperator* find_operator(std::string_view symbol) {
  const auto* found = std::ranges::find(operators, symbol, &BinaryOperator::symbol);
  return found == operators.end() ? nullptr : found;
}

Function find_function(std::string_view name, std::size_t arguments) {
  for (const std::string_view prefix : {"math.", "torch.sym_", "torch._sym_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  if (name == "max" && arguments > 1) return [](Numbers x) { return std::ranges::max(x); };
  if (name == "min" && arguments > 1) return [](Numbers x) { return std::ranges::min(x); };
  const auto* found = std::ranges::find(functions_of_one, name, &NamedFunction::name);
  return arguments != 1 || found == functions_of_one.end() ? nullptr : found->function;
}

}  // namespace twinlens::python
