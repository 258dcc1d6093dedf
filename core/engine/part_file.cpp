#include "core/engine/part_file.h"

#include "core/engine/part_fields.h"
#include "core/formats/mapped_file.h"

namespace twinlens {
namespace {

constexpr int part_format = 1;

}  // namespace

namespace {

// JSON has no NaN and no infinity, so each becomes an object that names it.
void name_non_finite(WrittenJson& json) {
  if (json.is_number_float() && !std::isfinite(json.get<double>())) {
    json = {{"non_finite_number", any_number_json(json.get<double>())}};
  } else if (json.is_structured()) {
    for (WrittenJson& item : json) name_non_finite(item);
  }
}

bool restore_non_finite(int /*depth*/, ReadJson::parse_event_t event, ReadJson& json) {
  if (event == ReadJson::parse_event_t::object_end && json.contains("non_finite_number")) {
    json = read_any_number(json["non_finite_number"]);
  }
  return true;
}

WrittenJson changes_json(const Part& part) {
  WrittenJson changes = WrittenJson::array();
  for (const Change& change : part.options.changes) changes.push_back(change_json(change));
  return changes;
}

Part read_part(const ReadJson& json) {
  if (!json.contains("part_format")) {
    fail(
        "is not a part of a run in shards. Give the files that `compare --shard K/N --json` "
        "wrote.");
  }
  if (json["part_format"] != part_format) {
    fail(
        "is a part in a format that this Twinlens does not read. Run the shard again with this "
        "one.");
  }
  Part part;
  FieldReader::read(json, part);
  part.study.rules = json.value("rules", "");
  part.options.samples.path = json.value("inputs", "");
  part.options.samples.labels = json.value("labels", "");
  for (const ReadJson& change : json.at("hypothesis")) {
    part.options.changes.push_back(read_change(change));
  }
  require(part.shard.index < part.shard.count && part.models.size() > 1 &&
              part.origins.size() + 1 == part.models.size(),
          "it names no share of a comparison");
  return part;
}

}  // namespace

std::string part_json(const Part& part) {
  WrittenJson json{{"part_format", part_format},
                   {"inputs", part.options.samples.path.string()},
                   {"labels", part.options.samples.labels.string()},
                   {"rules", part.study.rules.string()},
                   {"hypothesis", changes_json(part)}};
  FieldWriter::put(json, part);
  name_non_finite(json);
  return json.dump(-1, ' ', false, WrittenJson::error_handler_t::replace) + '\n';
}

Part load_part(const std::filesystem::path& path) {
  const Bytes bytes = map_file(path);
  const auto refuse = [&](std::string_view cause) {
    fail("{}: is a damaged part: {}. Run its shard again.", path.string(), cause);
  };
  try {
    return read_part(ReadJson::parse(bytes.view, restore_non_finite));
  } catch (const Damaged& damage) {
    refuse(damage.what());
  } catch (const ReadJson::exception&) {
    refuse("its JSON breaks off or is invalid");
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
  return {};
}

std::string differing_option(const Part& a, const Part& b) {
  const auto settings = [](const Part& part) {
    WrittenJson json = FieldWriter::json_of(part.options);
    json["engine"] = part.study.quantized_engine;
    json["what-if"] = changes_json(part);
    return json;
  };
  const WrittenJson patch = WrittenJson::diff(settings(a), settings(b));
  if (patch.empty()) return {};
  const std::string path = patch[0]["path"];
  return path.substr(1, path.find('/', 1) - 1);
}

}  // namespace twinlens
