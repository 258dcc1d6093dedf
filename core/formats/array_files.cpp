#include "core/formats/array_files.h"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "core/base/error.h"
#include "core/base/number_text.h"
#include "core/formats/json_error.h"

namespace twinlens {
namespace {

// How NumPy and safetensors spell one element type. "-" marks a type that NumPy lacks.
struct TypeCode {
  std::string_view numpy;
  std::string_view safetensors;
  DType dtype;
};

constexpr auto type_codes = std::to_array<TypeCode>({
    {"b1", "BOOL", DType::Bool},
    {"u1", "U8", DType::UInt8},
    {"u2", "U16", DType::UInt16},
    {"u4", "U32", DType::UInt32},
    {"u8", "U64", DType::UInt64},
    {"i1", "I8", DType::Int8},
    {"i2", "I16", DType::Int16},
    {"i4", "I32", DType::Int32},
    {"i8", "I64", DType::Int64},
    {"f2", "F16", DType::Float16},
    {"f4", "F32", DType::Float32},
    {"f8", "F64", DType::Float64},
    {"c8", "C64", DType::Complex64},
    {"c16", "C128", DType::Complex128},
    {"-", "BF16", DType::BFloat16},
    {"-", "F8_E4M3", DType::Float8E4M3FN},
    {"-", "F8_E5M2", DType::Float8E5M2},
});

DType dtype_for(std::string_view code, std::string_view TypeCode::* column) {
  const auto* row = std::ranges::find(type_codes, code, column);
  if (row == type_codes.end()) {
    fail("it holds an array of \"{}\", which are not numbers. Save a numeric array.", code);
  }
  return row->dtype;
}

// Removes a header from the front of `bytes` and returns its text. The header is a little-endian
// length of `width` bytes, followed by that many bytes of text.
std::string_view take_header(std::string_view& bytes, std::size_t width) {
  std::uint64_t length = 0;
  if (bytes.size() >= width) std::memcpy(&length, bytes.data(), width);
  if (bytes.size() < width || length > bytes.size() - width) {
    fail<Damaged>("its header is cut short");
  }
  const std::string_view header = bytes.substr(width, length);
  bytes.remove_prefix(width + length);
  return header;
}

// Finds the value of `key` in a .npy header, which is a Python dict literal. The value runs from
// the first character in `starts` up to, but not including, the next character in `ends`.
std::string_view header_field(std::string_view header, std::string_view key, const char* starts,
                              const char* ends) {
  const std::size_t colon = header.find(':', header.find(key));
  const std::size_t start = header.find_first_of(starts, colon);
  if (start == std::string_view::npos) fail<Damaged>("its header has no \"{}\"", key);
  return header.substr(start, header.find_first_of(ends, start + 1) - start);
}

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.size() > 8 && bytes.starts_with("\x93NUMPY"); }

bool is_safetensors(std::string_view bytes) {
  return bytes.size() > 9 && bytes.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

DType numpy_dtype(std::string_view code) { return dtype_for(code, &TypeCode::numpy); }

SavedValue read_npy(const Bytes& bytes) {
  if (!is_npy(bytes.view)) fail<Damaged>("an array in it has no header");
  std::string_view data = bytes.view.substr(8);
  const std::string_view header = take_header(data, bytes.view[6] == 1 ? 2 : 4);
  const std::string_view type = header_field(header, "descr", "'[", "']").substr(1);
  StoredTensor tensor{.dtype = numpy_dtype(type.substr(type.empty() ? 0 : 1)),
                      .storage = {bytes.owner, data},
                      .is_big_endian = type.starts_with('>')};
  const std::string_view shape = header_field(header, "shape", "(", ")");
  for (std::size_t at = shape.find_first_of("-0123456789"); at != std::string_view::npos;) {
    const auto [end, status] =
        std::from_chars(shape.begin() + at, shape.end(), tensor.sizes.emplace_back());
    if (status != std::errc()) fail<Damaged>("its shape is impossible");
    at = shape.find_first_of("-0123456789", static_cast<std::size_t>(end - shape.begin()));
  }
  tensor.strides =
      dense_strides(tensor.sizes, header_field(header, "fortran_order", "TF", "e") == "Tru");
  check_extent(tensor, "its array");
  return {.leaf = std::move(tensor)};
}

SavedValue read_npz(ZipArchive& archive) {
  SavedValue result{.kind = SavedValue::Kind::Dict};
  for (const std::string& name : archive.names()) {
    const Bytes array = archive.read(name);
    result.children.push_back(read_or_mark([&] { return read_npy(array); }));
    result.children.back().key = name.substr(0, name.rfind('.'));
  }
  // numpy.savez names its positional arguments arr_0, arr_1 and so on.
  const auto position_of = [](const SavedValue& array) {
    constexpr std::string_view prefix = "arr_";
    if (!array.key.starts_with(prefix)) return none;
    return parse_number<std::size_t>(array.key.substr(prefix.size())).value_or(none);
  };
  if (std::ranges::count(result.children, none, position_of) > 0) return result;
  result.kind = SavedValue::Kind::Sequence;
  result.is_tuple = true;
  std::ranges::sort(result.children, {}, position_of);
  for (SavedValue& array : result.children) array.key = std::to_string(position_of(array));
  return result;
}

SavedValue read_safetensors(const Bytes& bytes) {
  std::string_view data = bytes.view;
  const std::string_view header = take_header(data, 8);
  SavedValue result{.kind = SavedValue::Kind::Dict};
  try {
    simdjson::dom::parser parser;
    for (const auto [name, entry] :
         simdjson::dom::object(parser.parse(header.data(), header.size()))) {
      if (name == "__metadata__") continue;
      const std::uint64_t begin = entry["data_offsets"].at(0);
      const std::uint64_t end = entry["data_offsets"].at(1);
      if (begin > end || end > data.size()) fail<Damaged>("\"{}\" lies beyond its end", name);
      StoredTensor tensor{.dtype = dtype_for(entry["dtype"], &TypeCode::safetensors),
                          .storage = {bytes.owner, data.substr(begin, end - begin)}};
      for (const std::int64_t size : entry["shape"]) tensor.sizes.push_back(size);
      tensor.strides = dense_strides(tensor.sizes);
      check_extent(tensor, name);
      result.children.push_back({.key = std::string(name), .leaf = std::move(tensor)});
    }
  } catch (const simdjson::simdjson_error& error) {
    fail_to_parse("its header", error);
  }
  return result;
}

}  // namespace twinlens
