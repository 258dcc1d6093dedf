#include "core/formats/number_lists.h"

#include <cstring>

namespace twinlens {
namespace {

// Gathers the numbers of a nested list, as long as it has the given sizes.
struct Gathered {
  std::vector<double> numbers;
  bool whole = true;

  bool add(const SavedValue& saved, std::span<const std::int64_t> sizes) {
    if (sizes.empty()) return saved.kind == SavedValue::Kind::Leaf && add(saved.leaf);
    if (saved.kind != SavedValue::Kind::Sequence || std::ssize(saved.children) != sizes[0]) {
      return false;
    }
    bool fits = true;
    for (const SavedValue& child : saved.children) fits = fits && add(child, sizes.subspan(1));
    return fits;
  }

  bool add(const Leaf& leaf) {
    constexpr std::int64_t most_exact = std::int64_t{1} << 53U;
    if (const auto* real = std::get_if<double>(&leaf)) {
      whole = false;
      numbers.push_back(*real);
    } else if (const auto* flag = std::get_if<bool>(&leaf)) {
      numbers.push_back(*flag ? 1 : 0);
    } else if (const auto* integer = std::get_if<std::int64_t>(&leaf);
               integer != nullptr && *integer >= -most_exact && *integer <= most_exact) {
      numbers.push_back(static_cast<double>(*integer));
    } else {
      return false;
    }
    return true;
  }
};

}  // namespace

StoredTensor tensor_of(std::span<const double> numbers, std::vector<std::int64_t> sizes,
                       bool whole) {
  std::string bytes(numbers.size_bytes(), '\0');
  for (std::size_t at = 0; at < numbers.size(); ++at) {
    char* const place = &bytes[at * sizeof(double)];
    if (whole) {
      const auto integer = static_cast<std::int64_t>(numbers[at]);
      std::memcpy(place, &integer, sizeof integer);
    } else {
      std::memcpy(place, &numbers[at], sizeof(double));
    }
  }
  std::vector<std::int64_t> strides = dense_strides(sizes);
  return {whole ? DType::Int64 : DType::Float64, std::move(sizes), std::move(strides), 0,
          Bytes::holding(std::move(bytes))};
}

std::optional<StoredTensor> as_tensor(const SavedValue& saved) {
  if (const auto* tensor = std::get_if<StoredTensor>(&saved.leaf)) return *tensor;
  std::vector<std::int64_t> sizes;
  for (const SavedValue* first = &saved; !first->children.empty(); first = first->children.data()) {
    sizes.push_back(std::ssize(first->children));
  }
  Gathered gathered;
  if (!gathered.add(saved, sizes)) return std::nullopt;
  return tensor_of(gathered.numbers, std::move(sizes), gathered.whole);
}

SavedValue with_lists_as_tensors(SavedValue saved) {
  for (SavedValue& child : saved.children) {
    const bool is_list = child.kind == SavedValue::Kind::Sequence && !child.is_tuple;
    if (const std::optional<StoredTensor> tensor = is_list ? as_tensor(child) : std::nullopt) {
      child = {.key = child.key, .leaf = *tensor};
    } else {
      child = with_lists_as_tensors(std::move(child));
    }
  }
  return saved;
}

}  // namespace twinlens
