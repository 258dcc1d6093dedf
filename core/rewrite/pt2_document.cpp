#include "core/rewrite/pt2_document.h"

#include <ATen/ops/from_blob.h>
#include <fmt/format.h>
#include <zip.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/formats/mapped_file.h"
#include "core/formats/pt2_archive.h"
#include "core/formats/torch_save.h"
#include "core/runtime/tensors.h"

namespace twinlens {
namespace {

constexpr const char* program_entry = "models/model.json";
constexpr const char* weights_entry = "data/weights/model_weights_config.json";
constexpr int strided_layout = 7;
constexpr int positional = 1;

// A type's number in the export format.
int type_code(c10::ScalarType type) {
  static const std::map<c10::ScalarType, int> codes{
      {at::kByte, 1}, {at::kChar, 2},  {at::kShort, 3},  {at::kInt, 4},      {at::kLong, 5},
      {at::kHalf, 6}, {at::kFloat, 7}, {at::kDouble, 8}, {at::kBFloat16, 13}};
  return codes.at(type);
}

nlohmann::json meta_of(const at::Tensor& tensor, const nlohmann::json& device) {
  const auto integers = [](c10::IntArrayRef numbers) {
    nlohmann::json list = nlohmann::json::array();
    for (const std::int64_t number : numbers) list.push_back({{"as_int", number}});
    return list;
  };
  return {{"dtype", type_code(tensor.scalar_type())},
          {"sizes", integers(tensor.sizes())},
          {"requires_grad", false},
          {"device", device},
          {"strides", integers(tensor.strides())},
          {"storage_offset", {{"as_int", 0}}},
          {"layout", strided_layout}};
}

nlohmann::json named_argument(const char* name, const nlohmann::json& argument) {
  return {{"name", name}, {"arg", argument}, {"kind", positional}};
}

// A copy of the storage, in which the tensor has these values.
Bytes with_values(const StoredTensor& stored, const at::Tensor& values) {
  std::string bytes(stored.storage.view);
  const c10::ScalarType type = scalar_type(stored.dtype);
  at::from_blob(bytes.data() + (static_cast<std::size_t>(stored.offset) * c10::elementSize(type)),
                stored.sizes, stored.strides, type)
      .copy_(values.reshape(stored.sizes));
  return Bytes::holding(std::move(bytes));
}

std::string owner_of(const std::string& key) { return key.substr(0, key.rfind('.')); }

}  // namespace

Pt2Document::Pt2Document(const std::string& path) {
  const Bytes file = map_file(path);
  const ZipArchive archive(file);
  root_ = find_pt2_folder(archive).value_or("");
  if (!archive.contains(root_ + program_entry) || !archive.contains(root_ + weights_entry)) {
    fail(
        "{}: is not in the form that torch.export.save has written since PyTorch 2.9, so it cannot "
        "be repaired. Load it and save it again with a newer PyTorch.",
        path);
  }
  entries_ = unzipped(file);
  program_ = Json::parse(entry(root_ + program_entry).view);
  weights_ = Json::parse(entry(root_ + weights_entry).view);
  for (std::size_t at = 0; const Json& each : graph()["nodes"]) {
    const Json::json_pointer result("/outputs/0/as_tensor/name");
    if (each.contains(result)) positions_.emplace(each.at(result), at);
    ++at;
  }
}

Pt2Document::Json Pt2Document::type_argument(c10::ScalarType type) {
  return {{"as_scalar_type", type_code(type)}};
}

bool Pt2Document::has_stored(const std::string& key) const {
  const Json& config = weights_.at("config");
  return config.contains(key) ? config[key].at("use_pickle") == false
                              : config.contains(owner_of(key));
}

void Pt2Document::set_argument(const std::string& node_name, const char* name,
                               const Json& argument) {
  Json& inputs = node(node_name)["inputs"];
  for (Json& input : inputs) {
    if (input["name"] != name) continue;
    input["arg"] = argument;
    return;
  }
  inputs.push_back(named_argument(name, argument));
}

void Pt2Document::set_type(const std::string& value, c10::ScalarType type) {
  graph()["tensor_values"][value]["dtype"] = type_code(type);
}

void Pt2Document::retarget(const std::string& name, const char* target,
                           const std::vector<std::pair<const char*, Json>>& arguments) {
  node(name)["target"] = target;
  node(name)["inputs"] = Json::array();
  for (const auto& [key, argument] : arguments) set_argument(name, key, argument);
}

std::string Pt2Document::add_product(const std::string& before, const std::string& value,
                                     const at::Tensor& factors) {
  const std::string buffer = add_buffer(factors, value);
  const std::string name = "smoothed" + buffer.substr(buffer.rfind('_'));
  Json product = node(before);
  product["target"] = "torch.ops.aten.mul.Tensor";
  product["inputs"] = Json::array({named_argument("self", tensor_argument(value)),
                                   named_argument("other", tensor_argument(buffer))});
  product["outputs"] = Json::array({tensor_argument(name)});
  if (product.contains("name")) product["name"] = name;
  inserted_.emplace(positions_.at(before), std::move(product));
  graph()["tensor_values"][name] = Json(graph()["tensor_values"][value]);
  return name;
}

std::string Pt2Document::add_buffer(const at::Tensor& tensor, const std::string& beside) {
  const at::Tensor dense = tensor.clone(at::MemoryFormat::Contiguous);
  const Json meta = meta_of(dense, graph()["tensor_values"].at(beside).at("device"));
  // No earlier entry has so high a number, also in a file that has been repaired before.
  const std::size_t number = entries_.size() + weights_["config"].size();
  const std::string key = fmt::format("_repair_{}", number);
  const std::string name = "b_" + key;
  weights_["config"][key] = {{"path_name", fmt::format("weight_{}", number)},
                             {"is_param", false},
                             {"use_pickle", false},
                             {"tensor_meta", meta}};
  entries_.emplace_back(weight_file(key), stored_from(dense).storage);
  graph()["tensor_values"][name] = meta;
  Json& specs = program_["graph_module"]["signature"]["input_specs"];
  std::ptrdiff_t place = 0;
  for (std::ptrdiff_t at = 1; const Json& spec : specs) {
    if (spec.contains("token") || spec.contains("parameter") || spec.contains("buffer")) place = at;
    ++at;
  }
  const Json spec{
      {"buffer", {{"arg", {{"name", name}}}, {"buffer_name", key}, {"persistent", true}}}};
  specs.insert(specs.begin() + place, spec);
  graph()["inputs"].insert(graph()["inputs"].begin() + place, tensor_argument(name));
  return name;
}

void Pt2Document::overwrite(const std::string& key, const at::Tensor& values) {
  if (weights_["config"].contains(key)) {
    const Json& meta = weights_["config"][key]["tensor_meta"];
    Bytes& storage = entry(weight_file(key));
    StoredTensor stored{.dtype = dtype_of(values.scalar_type()),
                        .offset = meta["storage_offset"]["as_int"],
                        .storage = storage};
    for (const Json& size : meta["sizes"]) stored.sizes.push_back(size["as_int"]);
    for (const Json& stride : meta["strides"]) stored.strides.push_back(stride["as_int"]);
    check_extent(stored, key);
    storage = with_values(stored, values);
    return;
  }
  // A subclass is a torch.save of its own, with an entry for each attribute's storage.
  const std::string file = weight_file(owner_of(key));
  const SavedValue subclass = read_torch_save(entry(file), PythonObjects::AsDicts);
  const SavedValue* attribute = subclass.child(key.substr(key.rfind('.') + 1));
  const auto* stored = attribute != nullptr ? std::get_if<StoredTensor>(&attribute->leaf) : nullptr;
  const Entries original = unzipped(entry(file));
  const auto found = std::ranges::find_if(original, [&](const auto& each) {
    return stored != nullptr && each.second.view.data() == stored->storage.view.data();
  });
  if (stored == nullptr || found == original.end()) {
    fail("The weight \"{}\" is stored in a way that cannot be rewritten.", key);
  }
  Entries& edited = subclasses_.try_emplace(file, original).first->second;
  (edited.begin() + (found - original.begin()))->second = with_values(*stored, values);
}

void Pt2Document::widen_subclass(const std::string& key) {
  if (weights_["config"].contains(key)) return;
  for (auto& [name, bytes] : subclasses_.at(weight_file(owner_of(key)))) {
    if (!name.ends_with("data.pkl")) continue;
    std::string pickle(bytes.view);
    for (int bits = 1; bits < 8; ++bits) {
      const std::string narrow = fmt::format("ctorch\nint{}\n", bits);
      if (const std::size_t at = pickle.find(narrow); at != std::string::npos) {
        pickle.replace(at, narrow.size(), "ctorch\nint8\n");
      }
    }
    bytes = Bytes::holding(std::move(pickle));
  }
}

void Pt2Document::redirect_within(Json& argument) const {
  if (!argument.is_structured()) return;
  if (argument.size() == 1 && argument.contains("name")) {
    Json& name = argument["name"];
    while (redirected_.contains(name.get<std::string>())) {
      name = redirected_.at(name.get<std::string>());
    }
    return;
  }
  for (Json& item : argument) redirect_within(item);
}

std::string Pt2Document::finish() {
  Json nodes = Json::array();
  for (std::size_t at = 0; Json& each : graph()["nodes"]) {
    const auto [first, last] = inserted_.equal_range(at);
    for (auto added = first; added != last; ++added) nodes.push_back(std::move(added->second));
    if (!removed_.contains(at++)) nodes.push_back(std::move(each));
  }
  for (Json& each : nodes) {
    for (Json& input : each["inputs"]) {
      if (!input["arg"].contains("as_graph")) redirect_within(input["arg"]);
    }
  }
  graph()["nodes"] = std::move(nodes);
  for (const auto& [file, entries] : subclasses_) entry(file) = Bytes::holding(zipped(entries));
  entry(root_ + program_entry) = Bytes::holding(program_.dump());
  entry(root_ + weights_entry) = Bytes::holding(weights_.dump());
  return zipped(entries_);
}

Bytes& Pt2Document::entry(const std::string& name) {
  const auto found = std::ranges::find(entries_, name, &Entries::value_type::first);
  if (found == entries_.end()) fail<Damaged>("the entry {} is missing", name);
  return found->second;
}

std::string Pt2Document::weight_file(const std::string& key) const {
  return root_ + "data/weights/" + weights_.at("config").at(key).at("path_name").get<std::string>();
}

Pt2Document::Entries Pt2Document::unzipped(const Bytes& archive) {
  ZipArchive zip(archive);
  Entries entries;
  for (const std::string& name : zip.names()) entries.emplace_back(name, zip.read(name));
  return entries;
}

std::string Pt2Document::zipped(const Entries& entries) {
  const auto require = [](bool holds) {
    if (!holds) {
      fail("The repaired archive could not be put together. Free some memory, and try again.");
    }
  };
  const std::unique_ptr<zip_source_t, void (*)(zip_source_t*)> buffer(
      zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive(
      zip_open_from_source(buffer.get(), ZIP_TRUNCATE, nullptr), zip_discard);
  require(archive != nullptr);
  zip_source_keep(buffer.get());
  for (const auto& [name, bytes] : entries) {
    const zip_int64_t index =
        zip_file_add(archive.get(), name.c_str(),
                     zip_source_buffer(archive.get(), bytes.view.data(), bytes.view.size(), 0),
                     ZIP_FL_ENC_UTF_8);
    require(index >= 0 && zip_set_file_compression(archive.get(), static_cast<zip_uint64_t>(index),
                                                   ZIP_CM_STORE, 0) == 0);
  }
  require(zip_close(archive.get()) == 0);
  [[maybe_unused]] const zip_t* closed = archive.release();
  zip_stat_t status;
  require(zip_source_stat(buffer.get(), &status) == 0 && zip_source_open(buffer.get()) == 0);
  std::string content(status.size, '\0');
  require(zip_source_read(buffer.get(), content.data(), content.size()) == std::ssize(content));
  return content;
}

}  // namespace twinlens
