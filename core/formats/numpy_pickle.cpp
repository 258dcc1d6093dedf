#include "core/formats/numpy_pickle.h"

#include "core/base/error.h"
#include "core/formats/array_files.h"

namespace twinlens {
namespace {

using Object = Pickle::Object;

const Object& object_at(const Pickle& pickle, std::size_t index) {
  if (index >= pickle.objects.size()) fail<Damaged>("a NumPy array in it is described wrongly");
  return pickle.objects[index];
}

const Object& item_of(const Pickle& pickle, const Object& parent, std::size_t position) {
  return object_at(pickle, position < parent.items.size() ? parent.items[position] : none);
}

// Protocol 2, which torch.save uses, has no bytes. It writes each byte as one character of a text.
std::string raw_bytes(const Pickle& pickle, const Object& data) {
  if (data.kind == Pickle::Kind::Text) return data.text;
  std::string bytes;
  if (data.items.empty()) return bytes;
  const std::string& text = item_of(pickle, data, 0).text;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned code = static_cast<unsigned char>(text[at]);
    if (code >= 0xc0U) code = (code << 6U) | (static_cast<unsigned char>(text[++at]) & 0x3fU);
    bytes += static_cast<char>(code & 0xffU);
  }
  return bytes;
}

StoredTensor array_of(const Pickle& pickle, const Object& type, const Object& data,
                      const Object& shape, bool is_column_major) {
  StoredTensor array{
      .dtype = numpy_dtype(item_of(pickle, type, 0).text),
      .storage = Bytes::holding(raw_bytes(pickle, data)),
      .is_big_endian = item_of(pickle, object_at(pickle, type.state), 1).text == ">"};
  for (const std::size_t size : shape.items) array.sizes.push_back(pickle.objects[size].whole);
  array.strides = dense_strides(array.sizes, is_column_major);
  check_extent(array, "a NumPy array");
  return array;
}

}  // namespace

std::optional<StoredTensor> numpy_array(const Pickle& pickle, const Object& call) {
  if (!call.text.starts_with("numpy.")) return std::nullopt;
  const auto argument = [&](std::size_t at) -> const Object& { return item_of(pickle, call, at); };
  if (call.text.ends_with(".scalar")) return array_of(pickle, argument(0), argument(1), {}, false);
  if (call.text.ends_with("._frombuffer")) {
    return array_of(pickle, argument(1), argument(0), argument(2), argument(3).text == "F");
  }
  if (!call.text.ends_with("._reconstruct")) return std::nullopt;
  const Object& state = object_at(pickle, call.state);
  return array_of(pickle, item_of(pickle, state, 2), item_of(pickle, state, 4),
                  item_of(pickle, state, 1), item_of(pickle, state, 3).whole != 0);
}

}  // namespace twinlens
