// Python's operators and functions on numbers, as torch.export's guards use them. Every number is a
// double, which is exact for any size; False is 0 and True is 1.
#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <string_view>

namespace twinlens::python {

// The result of arithmetic for which Python would raise an exception.
inline constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

// How tightly an operator binds. A higher number binds tighter.
using Precedence = int;

// The precedence of `not`, of the comparisons, and of a sign.
inline constexpr Precedence not_precedence = 3;
inline constexpr Precedence comparison_precedence = 4;
inline constexpr Precedence sign_precedence = 11;

// An operator between two numbers. Where Python would raise an exception, `apply` gives NaN.
struct BinaryOperator {
  std::string_view symbol;
  Precedence precedence;
  double (*apply)(double left, double right);
};

// The operator with this symbol, such as "//" or "and". Null if there is none.
const BinaryOperator* find_operator(std::string_view symbol);

// A function of some numbers.
using Function = double (*)(std::span<const double> arguments);

// The function with this name, such as "math.ceil", if it takes so many arguments; otherwise null.
Function find_function(std::string_view name, std::size_t arguments);

}  // namespace twinlens::python
