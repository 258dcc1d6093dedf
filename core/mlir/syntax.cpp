#include "core/mlir/syntax.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_set>

#include "core/base/error.h"

namespace twinlens::mlir {
namespace {

constexpr auto element_types = std::to_array<std::pair<DType, std::string_view>>({
    {DType::Unknown, "unk"},
    {DType::Bool, "i1"},
    {DType::UInt8, "ui8"},
    {DType::UInt16, "ui16"},
    {DType::UInt32, "ui32"},
    {DType::UInt64, "ui64"},
    {DType::Int8, "si8"},
    {DType::Int16, "si16"},
    {DType::Int32, "si32"},
    {DType::Int64, "si64"},
    {DType::Float8E4M3FN, "f8E4M3FN"},
    {DType::Float8E4M3FNUZ, "f8E4M3FNUZ"},
    {DType::Float8E5M2, "f8E5M2"},
    {DType::Float8E5M2FNUZ, "f8E5M2FNUZ"},
    {DType::Float8E8M0FNU, "f8E8M0FNU"},
    {DType::Float16, "f16"},
    {DType::BFloat16, "bf16"},
    {DType::Float32, "f32"},
    {DType::Float64, "f64"},
    {DType::Complex32, "complex<f16>"},
    {DType::Complex64, "complex<f32>"},
    {DType::Complex128, "complex<f64>"},
});

constexpr auto dialect_lines = std::to_array<std::string_view>({
#include "core/mlir/dialect_operators.inc"
});

// The sparse_tensor encoding of a COO tensor with `rank` axes.
std::string coordinate_encoding(std::size_t rank) {
  std::vector<std::string> axes;
  std::vector<std::string> levels;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const bool is_last = axis + 1 == rank;
    const char* later = is_last ? "singleton(soa)" : "singleton(nonunique, soa)";
    const char* first = is_last ? "compressed" : "compressed(nonunique)";
    levels.push_back(axes.emplace_back(fmt::format("d{}", axis)) + " : " +
                     (axis == 0 ? first : later));
  }
  return fmt::format(
      ",#sparse_tensor.encoding<{{ map = ({}) -> ({}), posWidth = 64, crdWidth = 64 }}>",
      fmt::join(axes, ", "), fmt::join(levels, ", "));
}

// Spells a number unchanged, and a symbol as "s" followed by its index in `symbols`. Appends a new
// symbol.
std::string term(const std::string& word, std::vector<std::string>& symbols) {
  if (word.find_first_not_of("-0123456789") == std::string::npos) return word;
  const auto index = std::ranges::find(symbols, word) - symbols.begin();
  if (index == std::ssize(symbols)) symbols.push_back(word);
  return fmt::format("s{}", index);
}

// Converts a size such as "2*s0" or "FloorDiv((s0+1),2)" to an affine expression, if it is one.
std::optional<std::string> affine(std::string_view size, std::vector<std::string>& symbols) {
  const std::map<std::string_view, const char*> functions{{"FloorDiv", ") floordiv ("},
                                                          {"CeilDiv", ") ceildiv ("},
                                                          {"Mod", ") mod ("},
                                                          {"PythonMod", ") mod ("}};
  std::string text;
  // For each open bracket, the text that replaces a comma inside it; null for a plain bracket.
  std::vector<const char*> open;
  for (std::size_t at = 0; at < size.size();) {
    const std::size_t end = std::min(size.find_first_of("()+*,", at), size.size());
    const std::string word(size.substr(at, end - at));
    const char next = end < size.size() ? size[end] : ' ';
    at = end + 1;
    if (next == '(') {
      if (!word.empty() && !functions.contains(word)) return std::nullopt;
      open.push_back(word.empty() ? nullptr : functions.at(word));
      text += "((";
      continue;
    }
    text += term(word, symbols);
    if (next != ',' && next != ')') {
      text += next == ' ' ? "" : fmt::format(" {} ", next);
    } else if (open.empty() || (next == ',' && open.back() == nullptr)) {
      return std::nullopt;
    } else if (next == ',') {
      text += open.back();
    } else {
      text += "))";
      open.pop_back();
    }
  }
  return text;
}

}  // namespace

std::string string_literal(std::string_view text) {
  std::string result = "\"";
  for (const char character : text) {
    const bool is_plain =
        character >= ' ' && character <= '~' && character != '"' && character != '\\';
    result += is_plain ? std::string(1, character)
                       : fmt::format("\\{:02X}", static_cast<unsigned char>(character));
  }
  return result + '"';
}

std::string element_type(DType dtype) {
  for (const auto& [ours, theirs] : element_types) {
    if (ours == dtype) return std::string(theirs);
  }
  fail("it holds a tensor of {}, whose scale the dialect's types cannot carry", dtype_name(dtype));
}

std::string tensor_type(const TensorType& type) {
  if (!type.has_shape) return "!torch.vtensor";
  std::vector<std::string> sizes;
  for (const Dim& dim : type.shape) {
    sizes.push_back(dim.is_fixed() ? std::to_string(dim.size) : "?");
  }
  return fmt::format("!torch.vtensor<[{}],{}{}>", fmt::join(sizes, ","), element_type(type.dtype),
                     type.is_sparse ? coordinate_encoding(sizes.size()) : "");
}

std::optional<std::string> shape_map(const Shape& shape, std::vector<std::string>& symbols) {
  std::vector<std::string> sizes;
  for (const Dim& dim : shape) {
    const std::optional<std::string> size =
        dim.is_fixed() ? std::to_string(dim.size) : affine(dim.symbol, symbols);
    if (!size) return std::nullopt;
    sizes.push_back(*size);
  }
  std::vector<std::string> names;
  while (names.size() < symbols.size()) names.push_back(fmt::format("s{}", names.size()));
  return fmt::format("affine_map<()[{}] -> ({})>", fmt::join(names, ", "), fmt::join(sizes, ", "));
}

bool is_in_dialect(const std::string& name, std::size_t operands) {
  static const auto known = [] {
    std::unordered_set<std::string_view> words;
    for (const std::string_view line : dialect_lines) {
      for (const auto word : std::views::split(line, ' ')) words.emplace(word.begin(), word.end());
    }
    return words;
  }();
  return known.contains(fmt::format("{}/{}", name, operands));
}

}  // namespace twinlens::mlir
