#include "core/onnx/tensor_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/base/error.h"
#include "core/base/number_text.h"
#include "core/formats/mapped_file.h"
#include "core/graph/onnx_call.h"

namespace twinlens::from_onnx {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t longest_literal = 8;

// The lowest `width` bytes of each number.
template <typename Number>
std::string bytes_of(const google::protobuf::RepeatedField<Number>& numbers, std::size_t width) {
  width = std::min(width, sizeof(Number));
  std::string bytes;
  for (const Number& number : numbers) bytes.append(reinterpret_cast<const char*>(&number), width);
  return bytes;
}

// ONNX keeps narrow elements in wider fields, one element or one packed byte in each.
std::string typed_data(const onnx::TensorProto& proto) {
  const std::size_t width = element_size(dtype_of_onnx(proto.data_type()));
  return bytes_of(proto.float_data(), width) + bytes_of(proto.double_data(), width) +
         bytes_of(proto.int32_data(), width) + bytes_of(proto.int64_data(), width) +
         bytes_of(proto.uint64_data(), width);
}

OnnxTensor tensor_over(const onnx::TensorProto& proto, Bytes data) {
  OnnxTensor result{.element_type = proto.data_type(),
                    .shape = {proto.dims().begin(), proto.dims().end()}};
  const std::string what = fmt::format("the tensor \"{}\"", proto.name());
  if (std::ranges::any_of(result.shape, [](std::int64_t size) { return size < 0; })) {
    fail<Damaged>("{} has a negative size", what);
  }
  std::vector<std::int64_t> sizes = result.shape;
  const std::int64_t count = sizes.empty() ? 1 : dense_strides(sizes)[0] * sizes[0];
  if (const int bits = packed_bits(result.element_type); bits > 0 && !sizes.empty()) {
    const std::int64_t per_byte = 8 / bits;
    if (sizes.back() % per_byte == 0) {
      sizes.back() /= per_byte;
    } else {
      sizes = {(count / per_byte) + (count % per_byte == 0 ? 0 : 1)};
    }
  }
  result.tensor = {dtype_of_onnx(result.element_type), sizes, dense_strides(sizes), 0,
                   std::move(data)};
  check_extent(result.tensor, what);
  const std::int64_t held = sizes.empty() ? 1 : result.tensor.strides[0] * sizes[0];
  std::string_view& view = result.tensor.storage.view;
  view = view.substr(0, static_cast<std::size_t>(held) * element_size(result.tensor.dtype));
  return result;
}

bool is_inside(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

template <typename Number>
Number number_at(const StoredTensor& tensor, std::int64_t index) {
  Number number{};
  std::memcpy(&number, &tensor.storage.view[static_cast<std::size_t>(index) * sizeof(Number)],
              sizeof(Number));
  return number;
}

std::optional<Argument> element(const StoredTensor& tensor, std::int64_t index) {
  switch (tensor.dtype) {
    case DType::Bool:
      return Argument{number_at<std::uint8_t>(tensor, index) != 0};
    case DType::UInt8:
      return Argument{std::int64_t{number_at<std::uint8_t>(tensor, index)}};
    case DType::Int8:
      return Argument{std::int64_t{number_at<std::int8_t>(tensor, index)}};
    case DType::Int32:
      return Argument{std::int64_t{number_at<std::int32_t>(tensor, index)}};
    case DType::Int64:
      return Argument{number_at<std::int64_t>(tensor, index)};
    case DType::Float16:
      return Argument{static_cast<double>(number_at<_Float16>(tensor, index))};
    case DType::Float32:
      return Argument{as_typed(number_at<float>(tensor, index))};
    case DType::Float64:
      return Argument{number_at<double>(tensor, index)};
    default:
      return std::nullopt;
  }
}

}  // namespace

double as_typed(float number) {
  return parse_number<double>(fmt::format("{}", number)).value_or(number);
}

onnx::TensorProto OnnxTensor::as_proto(const std::string& name) const {
  onnx::TensorProto proto;
  proto.set_name(name);
  proto.set_data_type(element_type);
  proto.mutable_dims()->Add(shape.begin(), shape.end());
  proto.set_raw_data(std::string(tensor.storage.view));
  return proto;
}

OnnxTensor TensorReader::read(const onnx::TensorProto& proto) {
  if (proto.data_location() == onnx::TensorProto::EXTERNAL) {
    return tensor_over(proto, external_data(proto));
  }
  return tensor_over(proto,
                     Bytes::holding(proto.has_raw_data() ? proto.raw_data() : typed_data(proto)));
}

OnnxTensor TensorReader::take(onnx::TensorProto& proto) {
  if (proto.data_location() == onnx::TensorProto::EXTERNAL || !proto.has_raw_data()) {
    return read(proto);
  }
  return tensor_over(proto, Bytes::holding(std::move(*proto.mutable_raw_data())));
}

std::vector<std::string> TensorReader::data_files() const {
  std::vector<std::string> paths;
  paths.reserve(files_.size());
  for (const auto& [path, bytes] : files_) paths.push_back(path.string());
  return paths;
}

// The Hugging Face cache links both the model and its data into another folder. So a link may lead
// to the folder that the model's own link leads to, but nowhere else.
const Bytes& TensorReader::data_file(const std::string& location) {
  const fs::path relative = fs::path(location).lexically_normal();
  const fs::path path = model_.parent_path() / relative;
  if (const auto known = files_.find(path); known != files_.end()) return known->second;
  const auto refuse_outside = [&] {
    fail(
        "keeps its weights in \"{}\", which is outside the model's folder. Put the data file "
        "beside the model, and save the model again with that location.",
        location);
  };
  if (location.empty() || location.find('\0') != std::string::npos) {
    fail<Damaged>("a tensor in it names no data file");
  }
  if (relative.is_absolute() || *relative.begin() == "..") refuse_outside();
  std::error_code missing;
  const fs::path target = fs::canonical(path, missing);
  if (missing) {
    fail("keeps its weights in {}, which is missing. Copy that file along with the model.",
         path.string());
  }
  std::error_code ignored;
  const fs::path folder = fs::canonical(fs::absolute(model_, ignored).parent_path(), ignored);
  const fs::path linked = fs::canonical(model_, ignored).parent_path();
  if ((folder.empty() || !is_inside(target, folder)) && target.parent_path() != linked) {
    refuse_outside();
  }
  return files_.emplace(path, map_file(path)).first->second;
}

Bytes TensorReader::external_data(const onnx::TensorProto& proto) {
  std::map<std::string, std::string, std::less<>> entries;
  for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
    entries[entry.key()] = entry.value();
  }
  const auto number = [&](const char* key) {
    const auto parsed = entries.contains(key) ? parse_number<std::size_t>(entries[key]) : 0;
    if (!parsed) fail<Damaged>("the tensor \"{}\" has no valid {}", proto.name(), key);
    return *parsed;
  };
  Bytes bytes = data_file(entries["location"]);
  const std::size_t offset = number("offset");
  const std::size_t length = number("length");
  if (offset > bytes.view.size() || length > bytes.view.size() - offset) {
    fail(
        "its data file {} is too short: it has {} bytes, but the tensor \"{}\" takes {} bytes from "
        "byte {} on. Copy the data file again, along with the model that it was saved with.",
        entries["location"], bytes.view.size(), proto.name(), length, offset);
  }
  bytes.view = bytes.view.substr(offset, length == 0 ? std::string_view::npos : length);
  return bytes;
}

void for_each_tensor(onnx::NodeProto& node, const std::function<void(onnx::TensorProto&)>& visit) {
  const auto visit_sparse = [&](onnx::SparseTensorProto& sparse) {
    visit(*sparse.mutable_values());
    visit(*sparse.mutable_indices());
  };
  const auto visit_graph = [&](onnx::GraphProto& graph) {
    std::ranges::for_each(*graph.mutable_initializer(), visit);
    std::ranges::for_each(*graph.mutable_sparse_initializer(), visit_sparse);
    for (onnx::NodeProto& inner : *graph.mutable_node()) for_each_tensor(inner, visit);
  };
  for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
    if (attribute.has_t()) visit(*attribute.mutable_t());
    if (attribute.has_sparse_tensor()) visit_sparse(*attribute.mutable_sparse_tensor());
    if (attribute.has_g()) visit_graph(*attribute.mutable_g());
    std::ranges::for_each(*attribute.mutable_tensors(), visit);
    std::ranges::for_each(*attribute.mutable_sparse_tensors(), visit_sparse);
    std::ranges::for_each(*attribute.mutable_graphs(), visit_graph);
  }
}

std::optional<Argument> as_literal(const StoredTensor& tensor) {
  if (tensor.sizes.empty()) return element(tensor, 0);
  if (tensor.sizes.size() > 1 || tensor.sizes[0] > longest_literal) return std::nullopt;
  if (tensor.sizes[0] == 1) return element(tensor, 0);
  if (tensor.dtype != DType::Int64) return std::nullopt;
  Argument::List items;
  for (std::int64_t at = 0; at < tensor.sizes[0]; ++at) {
    items.push_back({number_at<std::int64_t>(tensor, at)});
  }
  return Argument{std::move(items)};
}

}  // namespace twinlens::from_onnx
