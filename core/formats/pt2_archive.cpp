#include "core/formats/pt2_archive.h"

#include <fmt/format.h>

#include <unordered_map>

#include "core/base/error.h"
#include "core/formats/pt2_graph.h"

namespace twinlens {
namespace {

using pt2::Json;

constexpr std::int64_t schema_major = 8;

Json parse(simdjson::dom::parser& parser, std::string_view text) {
  return parser.parse(text.data(), text.size());
}

// The weights or the constants: a folder of whole storages, and a table of the tensors in them.
class Payloads {
 public:
  Payloads(ZipArchive& archive, const std::string& root, std::string_view kind)
      : archive_(archive), folder_(fmt::format("{}data/{}/", root, kind)) {
    const std::string table = fmt::format("{}model_{}_config.json", folder_, kind);
    if (!archive.contains(table) && archive.contains(folder_ + "model.pt")) {
      fail("was saved by PyTorch 2.8. Export it again with PyTorch 2.9 or later.");
    }
    const Json config = parse(parser_, archive.read(table).view)["config"];
    for (const auto [name, entry] : simdjson::dom::object(config)) entries_.emplace(name, entry);
  }

  bool contains(std::string_view name) const { return entries_.contains(name); }

  StoredTensor read(std::string_view name) {
    if (!contains(name)) fail<Damaged>("the weight \"{}\" is missing", name);
    const Json entry = entries_.at(name);
    if (bool(entry["use_pickle"])) {
      fail(
          "keeps the weight \"{}\" as a Python object, as torchao's quantize_() does, and this "
          "version of Twinlens cannot read that. Quantize the model with PT2E instead.",
          name);
    }
    const Json meta = entry["tensor_meta"];
    StoredTensor tensor{.dtype = pt2::read_dtype(meta["dtype"]),
                        .offset = meta["storage_offset"]["as_int"],
                        .storage = archive_.read(folder_ + pt2::text(entry["path_name"]))};
    for (const Json size : meta["sizes"]) tensor.sizes.push_back(size["as_int"]);
    for (const Json stride : meta["strides"]) tensor.strides.push_back(stride["as_int"]);
    check_extent(tensor, fmt::format("the weight \"{}\"", name));
    return tensor;
  }

 private:
  ZipArchive& archive_;
  std::string folder_;
  simdjson::dom::parser parser_;
  std::unordered_map<std::string_view, Json> entries_;
};

// A tree spec's `context` is, for a dict, the JSON list of its keys.
std::vector<std::string> keys_of(Json spec) {
  std::vector<std::string> keys;
  simdjson::dom::parser parser;
  std::string_view context;
  simdjson::dom::array list;
  if (spec["context"].get(context) != simdjson::SUCCESS ||
      parser.parse(context.data(), context.size()).get(list) != simdjson::SUCCESS) {
    return keys;
  }
  for (const Json key : list) {
    keys.push_back(key.is_string() ? pt2::text(key) : simdjson::minify(key));
  }
  return keys;
}

void add_slots(Json spec, const Slot& parent, std::vector<Slot>& slots) {
  if (spec["type"].is_null()) slots.push_back(parent);
  const std::vector<std::string> keys = keys_of(spec);
  std::size_t index = 0;
  for (const Json child : spec["children_spec"]) {
    Slot slot = parent;
    slot.path.push_back(index < keys.size() ? keys[index] : std::to_string(index));
    add_slots(child, slot, slots);
    ++index;
  }
}

// The leaves of forward's (args, kwargs), in the order of the graph's inputs.
std::vector<Slot> read_slots(Json signature) {
  simdjson::dom::parser parser;
  const Json halves = parse(parser, signature["in_spec"]).at(1)["children_spec"];
  std::vector<std::string> names;
  if (signature["forward_arg_names"].is_array()) {
    for (const Json name : signature["forward_arg_names"]) names.push_back(pt2::text(name));
  }
  std::vector<Slot> slots;
  std::size_t position = 0;
  for (const Json spec : halves.at(0)["children_spec"]) {
    const std::string name = position < names.size() ? names[position] : std::to_string(position);
    add_slots(spec, {.position = position++, .path = {name}}, slots);
  }
  const std::vector<std::string> keywords = keys_of(halves.at(1));
  for (std::size_t at = 0; at < keywords.size(); ++at) {
    add_slots(halves.at(1)["children_spec"].at(at),
              {.position = position++, .path = {keywords[at]}}, slots);
  }
  return slots;
}

Leaf constant_leaf(const Argument& argument) {
  if (const auto* flag = argument.get<bool>()) return *flag;
  if (const auto* whole = argument.get<std::int64_t>()) return *whole;
  if (const auto* real = argument.get<double>()) return *real;
  if (const auto* text = argument.get<std::string>()) return *text;
  return {};
}

class ProgramReader {
 public:
  ProgramReader(ZipArchive& archive, const std::string& root, Json module)
      : module_(module),
        weights_(archive, root, "weights"),
        constants_(archive, root, "constants"),
        graph_(module["graph"], model_.graph) {}

  Model read() {
    model_.input_slots = read_slots(module_["module_call_graph"].at(0)["signature"]);
    for (const Json spec : module_["signature"]["input_specs"]) read_input(spec);
    if (next_slot_ != model_.input_slots.size()) {
      fail<Damaged>("its inputs do not fit its signature");
    }
    graph_.read_nodes();
    for (const Json spec : module_["signature"]["output_specs"]) {
      const auto [kind, body] = pt2::only_field(spec);
      if (kind != "user_output" && kind != "loss_output") continue;
      const ValueId id = kind == "user_output" ? graph_.argument(body["arg"]).value()
                                               : graph_.value_named(body["arg"]["name"]);
      if (id != none && model_.graph.values[id].type) model_.graph.outputs.push_back(id);
    }
    return std::move(model_);
  }

 private:
  void read_input(Json spec) {
    const auto [kind, body] = pt2::only_field(spec);
    if (kind == "parameter") {
      read_stored(body, ValueKind::Parameter, "parameter_name");
    } else if (kind == "buffer") {
      read_stored(body, ValueKind::Buffer, "buffer_name");
    } else if (kind == "tensor_constant") {
      read_stored(body, ValueKind::Constant, "tensor_constant_name");
    } else if (kind == "user_input" || kind == "constant_input") {
      if (next_slot_ == model_.input_slots.size()) {
        fail<Damaged>("its inputs do not fit its signature");
      }
      Slot& slot = model_.input_slots[next_slot_++];
      const Json argument = body[kind == "user_input" ? "arg" : "value"];
      slot.value = graph_.declare_input(argument);
      if (slot.value == none) slot.fixed = constant_leaf(graph_.argument(argument));
    } else {
      fail(
          "takes an input of the kind \"{}\", which this version of Twinlens cannot supply. "
          "Export the model without script objects and effectful operators.",
          kind);
    }
  }

  void read_stored(Json body, ValueKind kind, std::string_view name_key) {
    const ValueId id = graph_.declare(body["arg"]["name"]);
    Value& value = model_.graph.values[id];
    value.kind = kind;
    value.stored_name = pt2::text(body[name_key]);
    // Buffers that are not persistent lie among the constants.
    Payloads& payloads = constants_.contains(value.stored_name) ? constants_ : weights_;
    const StoredTensor& tensor = model_.state[id] = payloads.read(value.stored_name);
    value.type = {.dtype = tensor.dtype};
    for (const std::int64_t size : tensor.sizes) value.type->shape.push_back({size});
  }

  Json module_;
  Payloads weights_;
  Payloads constants_;
  Model model_;
  pt2::GraphReader graph_;
  std::size_t next_slot_ = 0;
};

Model read_program(ZipArchive& archive, const std::string& root) {
  simdjson::dom::parser parser;
  const Json program = parse(parser, archive.read(root + "models/model.json").view);
  const std::string version = pt2::text(program["torch_version"]);
  const std::int64_t major = program["schema_version"]["major"];
  if (major != schema_major) {
    fail(
        "was saved by PyTorch {} in version {} of the export format, and Twinlens reads version "
        "{}. Export it again with PyTorch 2.9 to 2.14.",
        version, major, schema_major);
  }
  if (archive.contains(root + "byteorder") && archive.read(root + "byteorder").view == "big") {
    fail("was saved on a big-endian computer. Export it again on this one.");
  }
  Model model = ProgramReader(archive, root, program["graph_module"]).read();
  model.format = "torch.export, PyTorch " + version;
  for (const auto [symbol, range] : simdjson::dom::object(program["range_constraints"])) {
    SizeRange& sizes = model.size_ranges[std::string(symbol)];
    if (range["min_val"].is_int64()) sizes.low = range["min_val"];
    if (range["max_val"].is_int64()) sizes.high = std::int64_t(range["max_val"]);
  }
  const std::string example = root + "data/sample_inputs/model.pt";
  if (archive.contains(example)) model.example_inputs = archive.read(example);
  return model;
}

}  // namespace

Model read_pt2(ZipArchive& archive, const std::string& folder) {
  try {
    return read_program(archive, folder);
  } catch (const simdjson::simdjson_error& error) {
    fail<Damaged>("its description of the graph cannot be read ({})", error.what());
  }
}

}  // namespace twinlens
