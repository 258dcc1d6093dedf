// The exception for everything that a user can cause, and so can mend.
#pragma once

#include <fmt/base.h>

#include <stdexcept>
#include <string>

namespace twinlens {

// Its text is shown as it is, and says what failed, where, and what to do.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A file's content is not what its format promises. Thrown by parsers, which know neither the
// file's name nor the remedy; the reader of the whole file adds both.
class Damaged : public Error {
 public:
  using Error::Error;
};

std::string format_message(fmt::string_view pattern, fmt::format_args arguments);

template <typename Kind = Error, typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw Kind(format_message(pattern.get(), fmt::make_format_args(arguments...)));
}

// One line for any exception, without the C++ stack that LibTorch appends to its own.
std::string explain(const std::exception& exception);

}  // namespace twinlens
