#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "core/base/error.h"
#include "core/report/json_fields.h"
#include "core/report/report_json.h"
#include "core/report/wording.h"

namespace twinlens {
namespace {

using Json = FieldReader::Json;

void require(bool holds, const char* what) {
  if (!holds) fail<Damaged>("{}", what);
}

const Json& list(const Json& json, const char* key) {
  static const Json empty = Json::array();
  return json.contains(key) ? json[key] : empty;
}

std::string text(const Json& json, const char* key) { return json.value(key, std::string()); }

std::optional<Histogram> read_histogram(const Json& parent, const std::string& key,
                                        const char* candidate_key) {
  if (!parent.contains(key)) return std::nullopt;
  const Json& json = parent[key];
  Histogram histogram{json.at("low"), json.at("high")};
  list(json, "reference").get_to(histogram.counts[Reference]);
  list(json, candidate_key).get_to(histogram.counts[Candidate]);
  const auto& [ours, theirs] = histogram.counts;
  require(histogram.low < histogram.high &&
              (ours.size() == theirs.size() ? !ours.empty() : ours.empty() || theirs.empty()),
          "a histogram's bins do not fit together");
  return histogram;
}

std::optional<Measurement> read_measurement(const Json& json, const char* figure_key,
                                            const std::string& prefix) {
  if (!json.contains(prefix + "statistics")) return std::nullopt;
  Measurement measurement{
      .histogram = read_histogram(json, prefix + "histogram", "candidate"),
      .error_histogram = read_histogram(json, prefix + "error_histogram", "counts")};
  FieldReader::read(json[prefix + "statistics"], measurement);
  if (json.contains(figure_key)) FieldReader::read(json[figure_key], measurement.sqnr);
  return measurement;
}

Result read_result(const Json& json) {
  Result result{.measurement = read_measurement(json, "activation", "")};
  for (const Side side : both_sides) {
    if (json.contains(side_name(side))) result.values[side] = text(json[side_name(side)], "value");
  }
  return result;
}

std::vector<TensorInfo> read_tensors(const Json& tensors) {
  std::vector<TensorInfo> result;
  for (const Json& json : tensors) {
    result.push_back({text(json, "name"), text(json, "dtype"), text(json, "shape")});
  }
  return result;
}

// Reads a model, and afterwards resolves the names of its nodes.
class ModelReader {
 public:
  ModelReader() = default;

  ModelReader(const Json& json, ModelInfo& model) {
    const Json& graph = json.at("graph");
    model.path = json.at("path");
    model.name = text(json, "name");
    model.format = text(graph, "saved_by");
    model.weight_bytes = graph.value("weight_bytes", std::uint64_t{0});
    for (const Json& entry : graph.at("nodes")) {
      model.nodes.push_back(read_node(entry));
      indices_.emplace(model.nodes.back().name, model.nodes.size() - 1);
    }
    for (const Json& output : graph.at("outputs")) {
      model.outputs.push_back(output.is_null() ? PortInfo() : port(output));
    }
    for (const Json& module : list(graph, "modules")) {
      model.module_classes.emplace(module.at(0), module.at(1));
    }
    for (const Json& entry : list(json, "quantizers")) model.quantizers.push_back(quantizer(entry));
    model.unrunnable = nodes(list(json, "unrunnable"));
  }

  std::size_t node(const Json& name) const {
    const auto found = indices_.find(name.get<std::string>());
    require(found != indices_.end(), "it names a node that its graph lacks");
    return found->second;
  }

  std::vector<std::size_t> nodes(const Json& names) const {
    std::vector<std::size_t> result;
    for (const Json& name : names) result.push_back(node(name));
    return result;
  }

 private:
  PortInfo port(const Json& json) const { return {node(json.at(0)), json.at(1)}; }

  NodeInfo read_node(const Json& json) const {
    NodeInfo info{.name = json.at("name"),
                  .op = json.at("operator"),
                  .canonical = text(json, "canonical"),
                  .metatype = json.at("metatype"),
                  .module = text(json, "module"),
                  .scope = text(json, "scope"),
                  .source = text(json, "source"),
                  .source_code = text(json, "source_code"),
                  .weights = read_tensors(list(json, "weights")),
                  .results = read_tensors(list(json, "results"))};
    if (text(json, "kind") == "quantizer") info.kind = NodeKind::Quantizer;
    if (text(json, "kind") == "auxiliary") info.kind = NodeKind::Auxiliary;
    list(json, "arguments").get_to(info.settings);
    for (const Json& input : list(json, "inputs")) info.inputs.push_back(port(input));
    return info;
  }

  QuantizerInfo quantizer(const Json& json) const {
    QuantizerInfo info{nodes(json.at("nodes"))};
    FieldReader::read(json, info);
    info.figures.noise = read_measurement(json, "noise", "noise_");
    if (const auto& channels = info.figures.channels) {
      require(channels->width > 0 && !channels->low.empty() &&
                  channels->low.size() == channels->high.size() &&
                  channels->low.size() == channels->sqnr_db.size(),
              "a quantizer's channels do not fit together");
    }
    require(!info.nodes.empty(), "a quantizer has no nodes");
    if (json.contains("scale")) {
      info.range = {json["scale"], json.at("zero_point"), json.at("low"), json.at("high")};
    }
    return info;
  }

  std::unordered_map<std::string, std::size_t> indices_;
};

using Readers = Sides<const ModelReader*>;

Pair read_pair(const Json& json, const Readers& readers) {
  Pair pair{.name = json.at("name"),
            .metatype = json.at("metatype"),
            .weight = read_measurement(json, "weight", "weight_"),
            .local = read_measurement(json, "local", "local_")};
  FieldReader::read(json, pair);
  for (auto change = Change::Same; change <= Change::Changed;
       change = static_cast<Change>(static_cast<int>(change) + 1)) {
    if (change_name(change) == text(json, "change")) pair.change = change;
  }
  for (const Side side : both_sides) {
    pair.nodes[side] = readers[side]->nodes(json.at(side_name(side)).at("nodes"));
  }
  for (const Json& row : json.at("operators")) {
    Sides<std::size_t>& nodes = pair.operators.emplace_back();
    for (const Side side : both_sides) {
      nodes[side] = row.at(side).is_null() ? none : readers[side]->node(row.at(side));
    }
    require(nodes[Reference] != none || nodes[Candidate] != none, "a pair has an empty row");
  }
  require(!pair.operators.empty() && pair.operators[0][Reference] != none &&
              !pair.nodes[Reference].empty(),
          "a pair has no operator");
  for (const Json& result : list(json, "results")) pair.results.push_back(read_result(result));
  if (pair.results.empty() && json["reference"].contains("value")) {
    pair.results.push_back(read_result(json));
  }
  return pair;
}

void read_comparison(const Json& json, const Readers& readers, Comparison& comparison) {
  FieldReader::read(json, comparison);
  for (const Finding& finding : comparison.findings) {
    require(!finding.quantizer || *finding.quantizer < comparison.model.quantizers.size(),
            "a finding names a quantizer that it lacks");
  }
  for (const Json& pair : json.at("pairs")) comparison.pairs.push_back(read_pair(pair, readers));
  for (const Json& output : json.at("output_results")) {
    comparison.outputs.push_back(read_result(output));
  }
  for (const Side side : both_sides) {
    comparison.unmatched[side] = readers[side]->nodes(json.at("unmatched").at(side_name(side)));
  }
}

NodeKey read_key(const Json& json) { return {json.value("candidate", none), json.at("node")}; }

View read_view(const Json& json, std::size_t candidates) {
  const Json& area = json.at("area");
  View view{.presentation = {json.at("candidate"), json.at("unfold_quantizers"),
                             json.at("show_auxiliary"), json.at("fold_unchanged")},
            .colour_by = json.at("colour_by"),
            .bands = {json.at("bands").at(0), json.at("bands").at(1)},
            .expanded = json.at("expanded"),
            .zoom = json.at("zoom"),
            .area = {area.at(0), area.at(1), area.at(2), area.at(3)}};
  require(view.presentation.candidate < std::max<std::size_t>(candidates, 1) && view.zoom > 0,
          "its saved view is impossible");
  if (json.contains("selected")) view.selected = read_key(json["selected"]);
  return view;
}

SavedReport read_all(const Json& json) {
  SavedReport saved{{.samples = json.at("samples"), .source = {text(json, "inputs")}}};
  Report& report = saved.report;
  FieldReader::read(json, report);
  const ModelReader reference(json.at("reference"), report.reference);
  for (const Json& entry : json.at("candidates")) {
    Comparison& comparison = report.candidates.emplace_back();
    const ModelReader candidate(entry, comparison.model);
    read_comparison(entry, {&reference, &candidate}, comparison);
  }
  if (report.candidates.empty()) {
    const ModelReader nothing;
    read_comparison(json.at("alone"), {&reference, &nothing}, report.alone);
  }
  for (const Json& note : list(json, "notes")) {
    saved.annotations.notes[read_key(note)] = note.at("text");
  }
  if (json.contains("view")) {
    saved.annotations.view = read_view(json["view"], report.candidates.size());
  }
  return saved;
}

}  // namespace

SavedReport parse_report(std::string_view json) {
  const auto refuse = [](std::string_view cause) {
    fail("is a damaged report: {}. Save it again, or open the models themselves.", cause);
  };
  try {
    const Json document = Json::parse(json);
    if (!document.contains("format") || !document.contains("reference")) {
      fail(
          "is JSON, but not a Twinlens report. Open a .pt2 model, or a report that "
          "`twinlens compare --json` or the window saved.");
    }
    if (document["format"] != report_format) {
      fail("is a report in format {}, and this Twinlens reads format {}. Update Twinlens.",
           document["format"].is_number() ? document["format"].dump() : "unknown", report_format);
    }
    return read_all(document);
  } catch (const Damaged& damage) {
    refuse(damage.what());
  } catch (const Json::parse_error& error) {
    refuse("its JSON breaks off or is invalid at byte " + std::to_string(error.byte));
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    refuse(cause.substr(cause.find(' ') + 1));
  }
  return {};
}

}  // namespace twinlens
