// Exceptions for problems that a user can cause and fix, such as a bad file or flag.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>

namespace twinlens {

// A problem to report to the user. The message is shown unchanged, and says what failed, where, and
// what to do.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A file's content breaks the rules of its format. Parsers throw this with the cause only. The code
// that opened the file adds the file's name and the remedy.
class Damaged : public Error {
 public:
  using Error::Error;
};

// Formats the message for `fail`. It is not a template, so the formatting code is compiled once.
std::string format_message(fmt::string_view pattern, fmt::format_args arguments);

// Throws an exception of type `Kind`, with a message formatted as by `fmt::format`.
template <typename Kind = Error, typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw Kind(format_message(pattern.get(), fmt::make_format_args(arguments...)));
}

// The message to show the user for any exception. An Error keeps its whole message. Other
// exceptions keep their first line, which drops the C++ stack trace that LibTorch appends.
std::string explain(const std::exception& exception);

}  // namespace twinlens
