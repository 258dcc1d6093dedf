#include "core/formats/torch_save.h"

#include <algorithm>
#include <array>

#include <unordered_map>
#include "core/base/error.h"
#include "core/formats/numpy_pickle.h"
#include "core/formats/pickle.h"
#include "core/formats/zip_archive.h"

namespace twinlens {
namespace {

using Kind = Pickle::Kind;
using Object = Pickle::Object;

// Limits on the tree. A pickle can contain a cycle, or refer to one list so often that the expanded
// tree would not fit in memory.
constexpr int max_nesting = 64;
constexpr std::size_t max_objects = 1'000'000;
constexpr std::size_t max_copied_bytes = std::size_t{256} << 20U;

constexpr auto storage_classes = std::to_array<std::pair<std::string_view, DType>>({
    {"torch.BoolStorage", DType::Bool},
    {"torch.ByteStorage", DType::UInt8},
    {"torch.CharStorage", DType::Int8},
    {"torch.ShortStorage", DType::Int16},
    {"torch.IntStorage", DType::Int32},
    {"torch.LongStorage", DType::Int64},
    {"torch.HalfStorage", DType::Float16},
    {"torch.BFloat16Storage", DType::BFloat16},
    {"torch.FloatStorage", DType::Float32},
    {"torch.DoubleStorage", DType::Float64},
    {"torch.ComplexFloatStorage", DType::Complex64},
    {"torch.ComplexDoubleStorage", DType::Complex128},
});

// Converts a parsed pickle to a `SavedValue`, recognising the calls that PyTorch uses to rebuild
// tensors.
class SavedValueBuilder {
 public:
  SavedValueBuilder(ZipArchive& archive, std::string folder, PythonObjects objects)
      : objects_(objects),
        archive_(archive),
        folder_(std::move(folder)),
        pickle_bytes_(archive.read(folder_ + "data.pkl")),
        pickle_(parse_pickle(pickle_bytes_.view)) {}

  SavedValue build() { return build(pickle_.objects[pickle_.root], 0); }

 private:
  // The element or argument of `parent` at `index`. Throws Damaged unless it has the given kind.
  const Object& item(const Object& parent, std::size_t index, Kind kind) const {
    if (index >= parent.items.size() || pickle_.objects[parent.items[index]].kind != kind) {
      fail<Damaged>("a tensor in it is described wrongly");
    }
    return pickle_.objects[parent.items[index]];
  }

  // Enforces the limit on copied bytes. Every reference to a string or a list of sizes copies it.
  void count_copy(std::size_t bytes) {
    if (copied_ += bytes; copied_ > max_copied_bytes) {
      fail("it holds more than {} MB of texts and sizes, which is the limit. Save fewer.",
           max_copied_bytes >> 20U);
    }
  }

  const std::string& text(const Object& object) {
    count_copy(object.text.size());
    return object.text;
  }

  std::vector<std::int64_t> integers(const Object& sequence) {
    count_copy(sequence.items.size() * sizeof(std::int64_t));
    std::vector<std::int64_t> result(sequence.items.size());
    for (std::size_t at = 0; at < result.size(); ++at) {
      result[at] = item(sequence, at, Kind::Int).whole;
    }
    return result;
  }

  // Reads a call of _rebuild_tensor_v2, or of _rebuild_tensor_v3 if `names_dtype`. Version 2 takes
  // the element type from the storage's class, and version 3 has it as an argument.
  StoredTensor tensor(const Object& call, bool names_dtype) {
    const Object& storage = item(call, 0, Kind::Persistent);
    StoredTensor result{
        .sizes = integers(item(call, 2, Kind::Sequence)),
        .strides = integers(item(call, 3, Kind::Sequence)),
        .offset = item(call, 1, Kind::Int).whole,
        .storage = archive_.read(folder_ + "data/" + item(storage, 2, Kind::Text).text)};
    if (names_dtype) {
      const std::string& name = item(call, 6, Kind::Global).text;
      result.dtype = dtype_named(name.substr(name.find('.') + 1));
    }
    for (const auto& [name, dtype] : storage_classes) {
      if (!names_dtype && name == item(storage, 1, Kind::Global).text) result.dtype = dtype;
    }
    // Metadata in the last argument marks a conjugated or negated view, whose values differ from
    // its stored bytes.
    if (!pickle_.objects[call.items.back()].entries.empty()) {
      fail("it holds a lazily conjugated or negated tensor. Save tensor.clone() instead.");
    }
    check_extent(result, "a tensor");
    return result;
  }

  SavedValue sequence(const Object& object, int depth) {
    SavedValue result{.kind = SavedValue::Kind::Sequence, .is_tuple = object.is_tuple};
    for (const std::size_t index : object.items) {
      result.children.push_back(build(pickle_.objects[index], depth + 1));
      result.children.back().key = std::to_string(result.children.size() - 1);
    }
    return result;
  }

  SavedValue dict(const Object& object, int depth) {
    SavedValue result{.kind = SavedValue::Kind::Dict};
    for (std::size_t at = 0; at < object.entries.size(); at += 2) {
      const Object& key = pickle_.objects[object.entries[at]];
      result.children.push_back(build(pickle_.objects[object.entries[at + 1]], depth + 1));
      result.children.back().key = key.kind == Kind::Int ? std::to_string(key.whole) : text(key);
    }
    return result;
  }

  // A tokenizer's result is a UserDict, which keeps its entries under "data".
  const Object* wrapped_dict(const Object& call) const {
    if (call.state == none) return nullptr;
    const std::vector<std::size_t>& entries = pickle_.objects[call.state].entries;
    for (std::size_t at = 0; at < entries.size(); at += 2) {
      const Object& value = pickle_.objects[entries[at + 1]];
      if (pickle_.objects[entries[at]].text == "data" && value.kind == Kind::Dict) return &value;
    }
    return nullptr;
  }

  StoredTensor sparse_tensor(const Object& call, int depth) {
    const Object& parts = item(call, 1, Kind::Sequence);
    if (item(item(call, 0, Kind::Call), 0, Kind::Text).text != "torch.sparse_coo") {
      fail(
          "it holds a compressed sparse tensor, which no exported model takes. Save "
          "tensor.to_sparse_coo().");
    }
    StoredTensor result{.sizes = integers(item(item(parts, 2, Kind::Call), 0, Kind::Sequence))};
    for (const std::size_t at : {0, 1}) {
      const SavedValue part = build(item(parts, at, Kind::Call), depth + 1);
      if (!std::holds_alternative<StoredTensor>(part.leaf)) {
        fail<Damaged>("a tensor in it is described wrongly");
      }
      result.sparse_parts.push_back(std::get<StoredTensor>(part.leaf));
    }
    result.dtype = result.sparse_parts[1].dtype;
    return result;
  }

  // Reads a tensor subclass. The call's arguments are a function that rebuilds the tensor, the
  // class, that function's arguments, and the attributes. A wrapper subclass keeps all its data in
  // the attributes.
  SavedValue subclass(const Object& call, int depth) {
    const Object inner{.kind = Kind::Call,
                       .text = item(call, 0, Kind::Global).text,
                       .items = item(call, 2, Kind::Sequence).items};
    if (!inner.text.ends_with("_wrapper_subclass") || objects_ != PythonObjects::AsDicts) {
      return build(inner, depth + 1);
    }
    return dict(item(call, 3, Kind::Dict), depth);
  }

  // An array is decoded once, however often the pickle refers to it. Many arrays could still share
  // one text, so more bytes than the pickle has count as copies.
  const std::optional<StoredTensor>& shared_array(const Object& call) {
    static const std::optional<StoredTensor> no_array;
    if (!call.text.starts_with("numpy.") || objects_ != PythonObjects::Marked) return no_array;
    const auto [entry, is_new] = arrays_.try_emplace(&call);
    std::optional<StoredTensor>& array = entry->second;
    if (is_new) array = numpy_array(pickle_, call);
    if (!array) return no_array;
    count_copy(array->sizes.size() * sizeof(std::int64_t));
    if (is_new) array_bytes_ += array->storage.view.size();
    if (is_new && array_bytes_ > pickle_bytes_.view.size()) {
      count_copy(array->storage.view.size());
    }
    return array;
  }

  // A limit on the whole file stays an error.
  SavedValue marked_result(const Object& call, int depth) {
    SavedValue result = read_or_mark([&] { return call_result(call, depth); });
    if (built_ > max_objects || copied_ > max_copied_bytes) fail("{}", result.problem);
    return result;
  }

  SavedValue call_result(const Object& call, int depth) {
    const std::string& name = call.text;
    if (name == "torch._utils._rebuild_tensor_v2") return {.leaf = tensor(call, false)};
    if (name == "torch._utils._rebuild_tensor_v3") return {.leaf = tensor(call, true)};
    if (name.starts_with("torch._utils._rebuild_parameter")) {
      return build(item(call, 0, Kind::Call), depth + 1);
    }
    if (name == "torch._utils._rebuild_sparse_tensor") return {.leaf = sparse_tensor(call, depth)};
    if (name == "torch._tensor._rebuild_from_type_v2") return subclass(call, depth);
    if (name == "collections.OrderedDict" || !call.entries.empty()) return dict(call, depth);
    if (const Object* inner = wrapped_dict(call)) return dict(*inner, depth);
    if (objects_ == PythonObjects::AsDicts) {
      return call.state == none ? SavedValue() : dict(pickle_.objects[call.state], depth);
    }
    if (const std::optional<StoredTensor>& array = shared_array(call)) return {.leaf = *array};
    const bool library_object = name.starts_with("torch.") || name.starts_with("numpy.");
    if (library_object || call.state != none) {
      fail(
          "it holds a Python object ({}), and Twinlens reads only tensors and plain values. "
          "Save those with torch.save.",
          name);
    }
    SavedValue fields = sequence(call, depth);
    fields.is_named_tuple = fields.is_tuple = true;
    return fields;
  }

  SavedValue build(const Object& object, int depth) {
    if (depth > max_nesting) {
      fail("it nests deeper than {} levels, which is the limit. Save it with less nesting.",
           max_nesting);
    }
    if (++built_ > max_objects) {
      fail("it holds more than {} objects, which is the limit. Save long lists as tensors.",
           max_objects);
    }
    switch (object.kind) {
      case Kind::None:
        return {};
      case Kind::Bool:
        return {.leaf = object.whole != 0};
      case Kind::Int:
        return {.leaf = object.whole};
      case Kind::Float:
        return {.leaf = object.real};
      case Kind::Sequence:
        return sequence(object, depth);
      case Kind::Dict:
        return dict(object, depth);
      case Kind::Call:
        return objects_ == PythonObjects::Marked ? marked_result(object, depth)
                                                 : call_result(object, depth);
      default:
        return {.leaf = text(object)};
    }
  }

  PythonObjects objects_;
  ZipArchive& archive_;
  std::string folder_;
  Bytes pickle_bytes_;
  Pickle pickle_;
  std::unordered_map<const Object*, std::optional<StoredTensor>> arrays_;
  std::size_t array_bytes_ = 0;
  std::size_t built_ = 0;
  std::size_t copied_ = 0;
};

}  // namespace

const SavedValue* SavedValue::child(std::string_view child_key) const {
  const auto found = std::ranges::find(children, child_key, &SavedValue::key);
  return found == children.end() ? nullptr : &*found;
}

void SavedValue::flatten(std::vector<Leaf>& leaves) const {
  if (kind == Kind::Unreadable) fail("{}", problem);
  if (kind == Kind::Leaf) leaves.push_back(leaf);
  for (const SavedValue& each : children) each.flatten(leaves);
}

SavedValue read_or_mark(const std::function<SavedValue()>& read) {
  try {
    return read();
  } catch (const Damaged&) {
    throw;
  } catch (const Error& error) {
    return {.kind = SavedValue::Kind::Unreadable, .problem = error.what()};
  }
}

SavedValue read_torch_save(const Bytes& bytes, PythonObjects objects) {
  const auto refuse = [] {
    fail("it was not written by torch.save. Save each sample with torch.save(tensor, path).");
  };
  if (!ZipArchive::starts_like_zip(bytes.view)) refuse();
  ZipArchive archive(bytes);
  const auto folder = archive.folder_holding("data.pkl");
  if (!folder || archive.folder_holding("models/model.json")) refuse();
  const std::string root = folder.value_or("");
  if (archive.contains(root + "byteorder") && archive.read(root + "byteorder").view == "big") {
    fail("it was saved on a big-endian computer. Load and save it again on this one.");
  }
  return SavedValueBuilder(archive, root, objects).build();
}

}  // namespace twinlens
