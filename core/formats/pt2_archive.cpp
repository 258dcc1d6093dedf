#include "core/formats/pt2_archive.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <unordered_map>

#include <algorithm>
#include "core/base/error.h"
#include "core/base/paging.h"
#include "core/formats/json_error.h"
#include "core/formats/mapped_file.h"
#include "core/formats/pt2_graph.h"
#include "core/formats/pt2_guards.h"
#include "core/formats/pt2_inputs.h"

namespace twinlens {
namespace {

using pt2::Json;

constexpr std::int64_t schema_major = 8;

Json parse(simdjson::dom::parser& parser, std::string_view text) {
  return parser.parse(text.data(), text.size()).value();
}

// Looks up the archive's weights, or its constants, by name. From PyTorch 2.9 on, they are a folder
// of raw storages with a JSON table of the tensors. Earlier versions use one torch.save of a dict.
class StoredTensors {
 public:
  StoredTensors(ZipArchive& archive, const std::string& root, const std::string& program,
                std::string_view kind)
      : archive_(archive), folder_(fmt::format("{}data/{}/", root, kind)) {
    const std::string table = fmt::format("{}{}_{}_config.json", folder_, program, kind);
    const std::string oldest =
        root + (kind == "weights" ? "serialized_state_dict.pt" : "serialized_constants.pt");
    for (const std::string& name : {folder_ + program + ".pt", oldest}) {
      if (archive.contains(table) || !archive.contains(name)) continue;
      const Bytes bytes = archive.read(name);
      if (!bytes.view.empty()) pickled_ = read_torch_save(bytes, PythonObjects::AsDicts);
      return;
    }
    const Json config = parse(parser_, archive.read(table).view)["config"];
    for (const auto [name, entry] : simdjson::dom::object(config)) entries_.emplace(name, entry);
  }

  bool contains(std::string_view name) const {
    return entries_.contains(name) || pickled_.child(name) != nullptr;
  }

  // Returns the named tensor or, for a tensor subclass, a dict of its attributes.
  SavedValue read(std::string_view name) {
    if (const SavedValue* saved = pickled_.child(name)) return *saved;
    if (!contains(name)) fail<Damaged>("the weight \"{}\" is missing", name);
    const Json entry = entries_.at(name);
    const Bytes bytes = archive_.read(folder_ + pt2::text(entry["path_name"]));
    if (static_cast<bool>(entry["use_pickle"])) {
      return read_torch_save(bytes, PythonObjects::AsDicts);
    }
    const Json meta = entry["tensor_meta"];
    StoredTensor tensor{.dtype = pt2::read_dtype(meta["dtype"]),
                        .offset = meta["storage_offset"]["as_int"],
                        .storage = bytes};
    for (const Json size : meta["sizes"]) tensor.sizes.push_back(size["as_int"]);
    for (const Json stride : meta["strides"]) tensor.strides.push_back(stride["as_int"]);
    check_extent(tensor, fmt::format("the weight \"{}\"", name));
    return {.leaf = std::move(tensor)};
  }

 private:
  ZipArchive& archive_;
  std::string folder_;
  simdjson::dom::parser parser_;
  std::unordered_map<std::string_view, Json> entries_;
  SavedValue pickled_;
};

Leaf constant_leaf(const Argument& argument) {
  if (const auto* flag = argument.get<bool>()) return *flag;
  if (const auto* whole = argument.get<std::int64_t>()) return *whole;
  if (const auto* real = argument.get<double>()) return *real;
  if (const auto* text = argument.get<std::string>()) return *text;
  return {};
}

// Reads an exported program: the inputs and stored tensors in its signature, its nodes, and its
// outputs.
class ProgramReader {
 public:
  ProgramReader(ZipArchive& archive, const std::string& root, const std::string& program,
                Json module)
      : module_(module),
        weights_(archive, root, program, "weights"),
        constants_(archive, root, program, "constants"),
        graph_(module["graph"], model_) {}

  Model read() {
    model_.input_slots = pt2::read_slots(module_);
    for (const Json spec : module_["signature"]["input_specs"]) read_input(spec);
    if (next_slot_ != model_.input_slots.size()) {
      fail<Damaged>("its inputs do not fit its signature");
    }
    graph_.read_nodes();
    const std::vector<std::string> names = pt2::read_output_names(module_);
    auto name = names.begin();
    for (const Json spec : module_["signature"]["output_specs"]) {
      const auto [kind, body] = pt2::split_union(spec);
      if (kind.ends_with("_mutation")) read_write_back(kind, body);
      if (kind != "user_output" && kind != "loss_output") continue;
      model_.add_output(
          kind == "user_output" ? graph_.argument(body["arg"]) : graph_.named(body["arg"]["name"]),
          name == names.end() ? "" : *name++);
    }
    return std::move(model_);
  }

 private:
  void read_input(Json spec) {
    const auto [kind, body] = pt2::split_union(spec);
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
      InputSlot& slot = model_.input_slots[next_slot_++];
      const Json argument = body[kind == "user_input" ? "arg" : "value"];
      slot.value = graph_.declare_input(argument);
      if (slot.value == none) slot.fixed = constant_leaf(graph_.argument(argument));
    } else if (kind == "token") {  // A token holds no data; it orders operators with side effects.
      graph_.declare_stored(body["arg"]["name"], "token",
                            {.leaf = StoredTensor{DType::Float32, {0}, {1}}});
    } else {
      graph_.declare_unrunnable(body["arg"]["name"], "python::" + std::string(kind));
    }
  }

  // Records an output that is the new content of a mutated buffer, parameter or input.
  void read_write_back(std::string_view kind, Json body) {
    // "buffer_mutation" has a "buffer_name", and so on.
    const std::string_view name = body[std::string(kind.substr(0, kind.rfind('_'))) + "_name"];
    const std::vector<Value>& values = model_.graph.values;
    const auto target = std::ranges::find(
        values, name, kind.starts_with("user") ? &Value::name : &Value::stored_name);
    const ValueId value = graph_.named(body["arg"]["name"]).value();
    if (target != values.end() && value != none) {
      model_.graph.state_updates.push_back({static_cast<ValueId>(target - values.begin()), value});
    }
  }

  void read_stored(Json body, ValueKind kind, std::string_view name_key) {
    const std::string name = pt2::text(body[name_key]);
    const ValueId next = model_.graph.values.size();
    // Non-persistent buffers are stored with the constants.
    graph_.declare_stored(body["arg"]["name"], name,
                          (constants_.contains(name) ? constants_ : weights_).read(name));
    if (next < model_.graph.values.size()) model_.graph.values[next].kind = kind;
  }

  Json module_;
  StoredTensors weights_;
  StoredTensors constants_;
  Model model_;
  pt2::GraphReader graph_;
  std::size_t next_slot_ = 0;
};

// Parses the graph's JSON, which can be 100 MB. The text is not copied if the file has the padding
// that simdjson needs after it, and its memory is freed after parsing.
simdjson::dom::document parse_large(const Bytes& json) {
  simdjson::dom::document document;
  // For less, clearing whole huge pages can cost more than the page faults that they save.
  constexpr std::size_t least_for_large_pages = 32 << 20;
  if (json.view.size() >= least_for_large_pages &&
      document.allocate(json.view.size()) == simdjson::SUCCESS) {
    prefer_large_pages(document.tape.get(), json.view.size());
    prefer_large_pages(document.string_buf.get(), json.view.size());
  }
  const bool needs_copy = mapped_after(json) < simdjson::SIMDJSON_PADDING;
  simdjson::dom::parser parser;
  parser.parse_into_document(document, json.view.data(), json.view.size(), needs_copy).value();
  drop_pages(json);
  return document;
}

// The names of the exported programs in the archive. torch.export.save calls its only program
// "model", and package_pt2 lets the user name several.
std::vector<std::string> program_names(const ZipArchive& archive, const std::string& root) {
  const std::string folder = root + "models/";
  constexpr std::string_view suffix = ".json";
  std::vector<std::string> names;
  for (const std::string& entry : archive.names()) {
    if (entry.starts_with(folder) && entry.ends_with(suffix)) {
      names.push_back(entry.substr(folder.size(), entry.size() - folder.size() - suffix.size()));
    }
  }
  return names;
}

// The program to open: the only one, or else the one that torch.export.load would open.
std::string choose_program(const std::vector<std::string>& names) {
  if (names.size() == 1) return names[0];
  if (!names.empty() && std::ranges::count(names, "model") == 0) {
    fail(
        "holds {} programs ({}), and Twinlens opens one. Save that one alone:\n"
        "  from torch.export.pt2_archive._package import load_pt2\n"
        "  torch.export.save(load_pt2(path).exported_programs[\"{}\"], \"model.pt2\")",
        names.size(), fmt::join(names, ", "), names[0]);
  }
  return "model";
}

Model read_program(ZipArchive& archive, const std::string& root) {
  const std::vector<std::string> names = program_names(archive, root);
  const std::string name = choose_program(names);
  const bool is_flat = names.empty();  // Up to PyTorch 2.7.
  const simdjson::dom::document document = parse_large(archive.read(
      root + (is_flat ? "serialized_exported_program.json" : "models/" + name + ".json")));
  const Json program = document.root();
  const std::string version =
      program["torch_version"].is_string() ? pt2::text(program["torch_version"]) : "before 2.6";
  const std::int64_t major = program["schema_version"]["major"];
  if (major != schema_major) {
    fail(
        "was saved by PyTorch {} in version {} of the export format, and Twinlens reads version "
        "{}. Export it again with PyTorch 2.6 to 2.14.",
        version, major, schema_major);
  }
  if (archive.contains(root + "byteorder") && archive.read(root + "byteorder").view == "big") {
    fail("was saved on a big-endian computer. Export it again on this one.");
  }
  Model model = ProgramReader(archive, root, name, program["graph_module"]).read();
  model.format = "torch.export, PyTorch " + version;
  for (const auto [symbol, range] : simdjson::dom::object(program["range_constraints"])) {
    SizeRange& sizes = model.size_ranges[std::string(symbol)];
    if (range["min_val"].is_int64()) sizes.low = range["min_val"];
    if (range["max_val"].is_int64()) sizes.high = static_cast<std::int64_t>(range["max_val"]);
  }
  pt2::read_input_layouts(program["graph_module"], model);
  if (program["guards_code"].is_array()) {
    std::set<std::string_view> seen;
    for (const std::string_view code : program["guards_code"]) {
      if (seen.insert(code).second) pt2::add_guard(code, model);
    }
  }
  if (names.size() > 1) {
    model.warnings.push_back(fmt::format(
        "holds {} programs ({}), and only \"model\" is opened. To open another, save it alone.",
        names.size(), fmt::join(names, ", ")));
  }
  const std::string example =
      root + (is_flat ? "serialized_example_inputs.pt" : "data/sample_inputs/" + name + ".pt");
  if (archive.contains(example)) model.example_inputs = archive.read(example);
  return model;
}

}  // namespace

std::optional<std::string> find_pt2_folder(const ZipArchive& archive) {
  if (auto folder = archive.folder_holding("models/model.json")) return folder;
  if (auto folder = archive.folder_holding("archive_format");
      folder && !program_names(archive, *folder).empty()) {
    return folder;
  }
  return archive.folder_holding("serialized_exported_program.json");
}

Model read_pt2(ZipArchive& archive, const std::string& folder) {
  try {
    return read_program(archive, folder);
  } catch (const simdjson::simdjson_error& error) {
    fail_to_parse("its description of the graph", error);
  }
}

}  // namespace twinlens
