#include "core/torchscript/unsafe_code.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/base/error.h"
#include "core/base/printable.h"

namespace twinlens {
namespace {

// Operators and namespaces that are refused wherever their names appear.
constexpr auto always_refused = std::to_array<std::string_view>(
    {"from_file", "_print", "c10d", "_c10d_functional", "_c10d_functional_autograd",
     "c10d_functional", "symm_mem", "inductor", "dist_rpc", "rpc_async", "rpc_sync", "rpc_remote"});
// These words are also ordinary identifiers, so they are refused only after "torch", "aten" or
// "ops".
constexpr auto refused_operators = std::to_array<std::string_view>({"save", "profiler"});

bool is_letter(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_';
}

void check_source(std::string_view code) {
  std::string_view previous;
  while (!code.empty()) {
    code.remove_prefix(
        static_cast<std::size_t>(std::ranges::find_if(code, is_letter) - code.begin()));
    const std::string_view word = code.substr(
        0, static_cast<std::size_t>(std::ranges::find_if_not(code, is_letter) - code.begin()));
    const bool is_operator = previous == "torch" || previous == "aten" || previous == "ops";
    if (std::ranges::count(always_refused, word) > 0 ||
        (is_operator && std::ranges::count(refused_operators, word) > 0)) {
      fail(
          "its code uses \"{}\", which reaches outside the model, so it is not loaded. Save the "
          "model without that call.",
          word);
    }
    code.remove_prefix(word.size());
    previous = word;
  }
}

}  // namespace

void reject_unsafe_code(ZipArchive& archive) {
  for (const std::string& name : archive.names()) {
    // LibTorch finds entries whatever their case.
    if (lower_case(name).ends_with(".py")) check_source(archive.read(name).view);
  }
}

}  // namespace twinlens
