// Reads a report, and checks that its parts fit together, so that nothing after it needs to.
#include <algorithm>
#include <unordered_map>

#include "core/report/json_fields.h"
#include "core/report/older_reports.h"
#include "core/report/report_json.h"

namespace twinlens {
namespace {

const ReadJson& list(const ReadJson& json, const char* key) {
  static const ReadJson empty = ReadJson::array();
  return json.contains(key) ? json[key] : empty;
}

std::string text(const ReadJson& json, const char* key) { return json.value(key, std::string()); }

std::optional<Histogram> read_histogram(const ReadJson& parent, const std::string& key,
                                        const char* candidate_key) {
  if (!parent.contains(key)) return std::nullopt;
  const ReadJson& json = parent[key];
  Histogram histogram{json.at("low"), json.at("high")};
  list(json, "reference").get_to(histogram.counts[Reference]);
  list(json, candidate_key).get_to(histogram.counts[Candidate]);
  const auto& [ours, theirs] = histogram.counts;
  require(histogram.low < histogram.high &&
              (ours.size() == theirs.size() ? !ours.empty() : ours.empty() || theirs.empty()),
          "a histogram's bins do not fit together");
  return histogram;
}

std::optional<Problem> read_problem(const ReadJson& json) {
  if (text(json, "problem").empty()) return std::nullopt;
  Problem problem{Problem::Reason::Saved};
  FieldReader{json}("reason", problem.reason)("sizes", problem.sizes);
  if (problem.reason == Problem::Reason::Saved) problem.saved_text = text(json, "problem");
  return problem;
}

std::optional<Measurement> read_measurement(const ReadJson& json, const char* figure_key,
                                            const std::string& prefix) {
  const auto statistics = json.find(prefix + "statistics");
  if (statistics == json.end()) return std::nullopt;
  Measurement measurement{
      .histogram = read_histogram(json, prefix + "histogram", "candidate"),
      .error_histogram = read_histogram(json, prefix + "error_histogram", "counts"),
      .problem = read_problem(*statistics)};
  FieldReader::read(*statistics, measurement);
  FieldReader{json}(figure_key, measurement.sqnr);
  if (std::optional<ErrorSums>& sums = measurement.sums) {
    sums->elements = measurement.elements;
    sums->masked = measurement.masked;
    sums->non_finite = measurement.non_finite;
    sums->mismatched = measurement.mismatched;
    sums->are_quantities = sums->equal && measurement.sqnr;
  }
  return measurement;
}

void read_result(const ReadJson& json, std::vector<ValueNames>& values,
                 std::vector<Measurement>& measured) {
  ValueNames& names = values.emplace_back();
  for (const Side side : both_sides) {
    if (json.contains(side_name(side))) names[side] = text(json[side_name(side)], "value");
  }
  measured.push_back(read_measurement(json, "activation", "").value_or(Measurement()));
  for (const ReadJson& part : list(json, "parts")) {
    measured.back()
        .parts.emplace_back(read_measurement(part, "figure", "").value_or(Measurement()))
        .source = text(part, "source");
  }
}

std::vector<TensorInfo> read_tensors(const ReadJson& tensors) {
  std::vector<TensorInfo> result;
  for (const ReadJson& json : tensors) {
    TensorInfo& tensor = result.emplace_back(text(json, "name"));
    if (!json.contains("dtype")) continue;
    tensor.type = {read_as<DType>(json["dtype"]),
                   json.contains("sizes") ? read_as<Shape>(json["sizes"])
                                          : shape_from_text(text(json, "shape")),
                   json.contains("shape")};
  }
  return result;
}

std::vector<Setting> read_settings(const ReadJson& node) {
  std::vector<Setting> settings;
  const auto values = node.find("argument_values");
  for (const ReadJson& shown : list(node, "arguments")) {
    settings.push_back(
        {shown.at(0), values != node.end()
                          ? read_as<SettingValue>(values->at(settings.size()))
                          : setting_from_text(shown.at(1).get_ref<const std::string&>())});
  }
  return settings;
}

Grid read_grid(const ReadJson& json) {
  Grid grid{json.at("scale"), json.at("zero_point")};
  const auto level = [&](const char* key, const char* value_key) {
    if (json.contains(key)) return json[key].get<double>();
    const double steps = json.at(value_key).get<double>() / grid.scale;
    return std::isfinite(steps) ? std::round(steps + grid.zero_point) : grid.zero_point;
  };
  grid.lowest_level = level("lowest_level", "low");
  grid.highest_level = level("highest_level", "high");
  return grid;
}

// Reads a model, and afterwards turns the names of its nodes into indices.
class ModelReader {
 public:
  ModelReader() = default;

  ModelReader(const ReadJson& json, ModelInfo& model) : model_(&model) {
    const ReadJson& graph = json.at("graph");
    model.path = json.at("path");
    model.name = text(json, "name");
    FieldReader{json}("deployment", model.deployment);
    model.format = text(graph, "saved_by");
    model.weight_bytes = graph.value("weight_bytes", std::uint64_t{0});
    for (const ReadJson& entry : graph.at("nodes")) {
      model.nodes.push_back(read_node(entry));
      indices_.emplace(model.nodes.back().name, model.nodes.size() - 1);
    }
    for (const ReadJson& output : graph.at("outputs")) {
      model.outputs.push_back(output.is_null() ? PortInfo() : port(output));
    }
    for (const ReadJson& module : list(graph, "modules")) {
      model.module_classes.emplace(module.at(0), module.at(1));
    }
    std::unordered_map<std::string, std::size_t> groups;
    for (const ReadJson& entry : list(json, "quantizers")) {
      QuantizerInfo& quantizer = model.quantizers.emplace_back(read_quantizer(entry));
      if (!entry.contains("group")) continue;
      quantizer.group = groups.emplace(entry["group"], model.quantizers.size() - 1).first->second;
    }
    model.unrunnable = nodes(list(json, "unrunnable"));
  }

  std::size_t node(const ReadJson& name) const {
    const auto found = indices_.find(name.get<std::string>());
    require(found != indices_.end(), "it names a node that its graph lacks");
    return found->second;
  }

  std::vector<std::size_t> nodes(const ReadJson& names) const {
    std::vector<std::size_t> result;
    for (const ReadJson& name : names) result.push_back(node(name));
    return result;
  }

  void require_quantizer(std::size_t index) const {
    require(model_ != nullptr && index < model_->quantizers.size(),
            "it names a quantizer that its model lacks");
  }

 private:
  PortInfo port(const ReadJson& json) const { return {node(json.at(0)), json.at(1)}; }

  NodeInfo read_node(const ReadJson& json) const {
    NodeInfo info{.name = json.at("name"),
                  .op = json.at("operator"),
                  .metatype = read_as<Metatype>(json.at("metatype")),
                  .settings = read_settings(json),
                  .weights = read_tensors(list(json, "weights")),
                  .results = read_tensors(list(json, "results"))};
    FieldReader{json}("canonical", info.canonical)("kind", info.kind)("module", info.module)(
        "scope", info.scope)("source", info.source)("source_code", info.source_code);
    for (const ReadJson& input : list(json, "inputs")) info.inputs.push_back(port(input));
    return info;
  }

  QuantizerInfo read_quantizer(const ReadJson& json) const {
    QuantizerInfo info{.nodes = nodes(json.at("nodes"))};
    require(!info.nodes.empty(), "a quantizer has no nodes");
    FieldReader{json}("name", info.name)("kind", info.kind)("dtype", info.dtype)(
        "dynamic", info.is_dynamic)("granularity", info.granularity)("levels", info.levels)(
        "mismatch", info.mismatch);
    if (json.contains("scale")) info.grid = read_grid(json);
    return info;
  }

  const ModelInfo* model_ = nullptr;
  std::unordered_map<std::string, std::size_t> indices_;
};

using Readers = Sides<const ModelReader*>;

Difference read_difference(const ReadJson& json, const Readers& readers) {
  if (!json.contains("of")) {
    return difference_from_text(read_as<DifferenceKind>(json.at("kind")), text(json, "text"));
  }
  Difference difference;
  FieldReader::read_variant(json, "of", difference);
  for (const Side side : both_sides) {
    auto* settings = std::get_if<SettingsDiffer>(&difference);
    if (settings != nullptr && json.contains(side_name(side))) {
      settings->values[side] = read_as<SettingValue>(json[side_name(side)]);
    }
    if (const auto* differ = std::get_if<QuantizersDiffer>(&difference)) {
      for (const std::size_t at : differ->quantizers[side]) readers[side]->require_quantizer(at);
    }
  }
  return difference;
}

void read_pair(const ReadJson& json, const Readers& readers, Pair& pair,
               PairMeasurements& measured) {
  pair = {.name = json.at("name"),
          .metatype = read_as<Metatype>(json.at("metatype")),
          .weight = read_measurement(json, "weight", "weight_")};
  measured = {.local = read_measurement(json, "local", "local_"),
              .is_doubtful = !text(json, "doubt").empty()};
  FieldReader{json}("matched_by", pair.matched_by)("confidence", pair.confidence)(
      "change", pair.status)("drop_db", measured.drop_db);
  FieldReader{json}("device", measured.device)("headroom", measured.headroom);
  for (const ReadJson& difference : list(json, "differences")) {
    pair.differences.push_back(read_difference(difference, readers));
  }
  for (const Side side : both_sides) {
    pair.nodes[side] = readers[side]->nodes(json.at(side_name(side)).at("nodes"));
  }
  for (const ReadJson& row : json.at("operators")) {
    Sides<std::size_t>& nodes = pair.operators.emplace_back();
    for (const Side side : both_sides) {
      nodes[side] = row.at(side).is_null() ? none : readers[side]->node(row.at(side));
    }
    require(nodes[Reference] != none || nodes[Candidate] != none, "a pair has an empty row");
  }
  require(!pair.operators.empty() && pair.main_node(Reference) != none &&
              !pair.nodes[Reference].empty(),
          "a pair has no operator");
  for (const ReadJson& result : list(json, "results")) {
    read_result(result, pair.results, measured.results);
  }
  if (pair.results.empty() && json["reference"].contains("value")) {
    read_result(json, pair.results, measured.results);
  }
}

OutputFigure read_figure(const ReadJson& json) {
  OutputFigure figure;
  if (json.contains("exact")) figure.sqnr = read_as<Sqnr>(json);
  FieldReader{json}
      .sum("signal", figure.signal)
      .sum("noise", figure.noise)("metric", figure.metric)("kl_divergence", figure.kl_divergence);
  return figure;
}

// Every output's figure where the report lists them, and otherwise the first output's alone.
OutputFigures read_outputs(const ReadJson& json, const char* first_key, const char* list_key) {
  OutputFigures figures;
  for (const ReadJson& entry : list(json, list_key)) {
    OutputFigure& figure = figures.emplace_back(read_figure(entry));
    for (const ReadJson& part : list(entry, "parts")) figure.parts.push_back(read_figure(part));
  }
  if (figures.empty() && json.contains(first_key)) {
    figures.push_back({read_as<Sqnr>(json[first_key])});
  }
  return figures;
}

QuantizerFigures read_quantizer_figures(const ReadJson& json) {
  auto figures = read_as<QuantizerFigures>(json);
  figures.noise = read_measurement(json, "noise", "noise_");
  if (const std::optional<Channels>& channels = figures.channels) {
    require(channels->width > 0 && !channels->low.empty() &&
                channels->low.size() == channels->high.size() &&
                channels->low.size() == channels->sqnr_db.size(),
            "a quantizer's channels do not fit together");
  }
  return figures;
}

ModuleFigure read_module(const ReadJson& json) {
  Measurement plain{.problem = read_problem(json)};
  FieldReader{json}("local", plain.sqnr);
  return {text(json, "module"), read_measurement(json, "local", "local_").value_or(plain)};
}

Finding read_finding(const ReadJson& json, const Structure& structure,
                     const ModelReader& candidate) {
  auto finding = read_as<Finding>(json);
  if (json.contains("evidence")) {
    FieldReader::read_variant(json["evidence"], "of", finding.evidence);
  } else {
    finding.evidence = read_as<SavedSentences>(json);
  }
  if (finding.quantizer || std::holds_alternative<QuantizerEvidence>(finding.evidence)) {
    candidate.require_quantizer(finding.quantizer.value_or(none));
  }
  for (const std::size_t member : finding.members) candidate.require_quantizer(member);
  if (json.contains("fix")) {
    Fix& fix = finding.fix.emplace(Fix{.output = read_as<Sqnr>(json["fix"].at("output"))});
    for (const ReadJson& change : json["fix"].at("changes")) {
      fix.changes.push_back(read_change(change));
    }
    require(!fix.changes.empty(), "a fix changes nothing");
  }
  std::visit(
      [&](const auto& evidence) {
        if constexpr (requires { evidence.pair; }) {
          require(evidence.pair < structure.pairs.size(), "a finding names a pair that it lacks");
        }
        if constexpr (requires { evidence.tied_pairs; }) {
          for (const std::size_t pair : evidence.tied_pairs) {
            require(pair < structure.pairs.size(), "a finding names a pair that it lacks");
          }
        }
      },
      finding.evidence);
  return finding;
}

Diagnosis read_diagnosis(const ReadJson& json, const Structure& structure,
                         const ModelReader& candidate) {
  Diagnosis diagnosis;
  FieldReader{json}("sensitivity_samples", diagnosis.sensitivity.samples)("recipe",
                                                                          diagnosis.recipe);
  FieldReader{json}("screened_by", diagnosis.sensitivity.screen);
  diagnosis.sensitivity.baseline = read_outputs(json, "swept_output", "swept_outputs");
  for (const ReadJson& entry : list(json, "quantizers")) {
    diagnosis.sensitivity.quantizers.push_back(
        {read_outputs(entry, "output_without", "outputs_without"),
         read_outputs(entry, "output_without_group", "outputs_without_group"),
         read_outputs(entry, "output_alone", "outputs_alone")});
    FieldReader{entry}("estimated_share", diagnosis.sensitivity.quantizers.back().estimated_share);
  }
  for (const ReadJson& finding : list(json, "findings")) {
    diagnosis.findings.push_back(read_finding(finding, structure, candidate));
  }
  if (diagnosis.recipe && !diagnosis.recipe->too_few_values) {
    diagnosis.recipe->too_few_values = count_from_caution(text(json["recipe"], "caution"));
  }
  return diagnosis;
}

void read_comparison(const ReadJson& json, const Readers& readers, bool was_run,
                     Comparison& comparison) {
  Structure& structure = comparison.structure;
  Measurements measurements;
  FieldReader{json}("unrelated", structure.unrelated)("rewired_outputs", structure.rewired_outputs);
  for (const ReadJson& change : list(json, "hypothesis")) {
    structure.changes.push_back(read_change(change));
  }
  for (const ReadJson& pair : json.at("pairs")) {
    read_pair(pair, readers, structure.pairs.emplace_back(), measurements.pairs.emplace_back());
  }
  for (const ReadJson* outputs : {&json.at("output_results"), &list(json, "numbers")}) {
    for (const ReadJson& output : *outputs) {
      read_result(output, structure.outputs, measurements.outputs);
      structure.output_names.push_back(text(output, "name"));
    }
  }
  FieldReader{json}("metrics", measurements.metrics)("answers", measurements.answers)(
      "device", measurements.device);
  structure.number_outputs = list(json, "numbers").size();
  FieldReader{json}.list("interface_differences", structure.interface_differences);
  for (const Side side : both_sides) {
    structure.unmatched[side] = readers[side]->nodes(json.at("unmatched").at(side_name(side)));
  }
  for (const ReadJson& quantizer : list(json, "quantizers")) {
    measurements.quantizers.push_back(read_quantizer_figures(quantizer));
  }
  for (const ReadJson& module : list(json, "modules")) {
    measurements.modules.push_back(read_module(module));
  }
  comparison.diagnosis = read_diagnosis(json, structure, *readers[Candidate]);
  FieldReader{json}("repair", comparison.repair);
  if (json.contains("origin")) {
    FieldReader{json["origin"]}("structure", structure.origin)("measurements", measurements.origin)(
        "diagnosis", comparison.diagnosis.origin);
  } else {
    comparison.diagnosis.origin.objective.output =
        0;  // Such a report judged only the first output.
  }
  if (was_run) comparison.measurements = std::move(measurements);
}

NodeKey read_key(const ReadJson& json) { return {json.value("candidate", none), json.at("node")}; }

View read_view(const ReadJson& json, std::size_t candidates) {
  const ReadJson& area = json.at("area");
  View view{.presentation = {json.at("candidate"), json.at("unfold_quantizers"),
                             json.at("show_auxiliary"), json.at("fold_unchanged")},
            .colour_by = colouring_named(text(json, "colour_by")),
            .bands = {json.at("bands").at(0), json.at("bands").at(1)},
            .expanded = json.at("expanded"),
            .zoom = json.at("zoom"),
            .area = {area.at(0), area.at(1), area.at(2), area.at(3)}};
  require(view.presentation.candidate < std::max<std::size_t>(candidates, 1) && view.zoom > 0,
          "its saved view is impossible");
  if (json.contains("selected")) view.selected = read_key(json["selected"]);
  return view;
}

SavedReport read_all(const ReadJson& json) {
  SavedReport saved{{.samples = json.at("samples"),
                     .source = {.path = text(json, "inputs"), .labels = text(json, "labels")}}};
  Report& report = saved.report;
  FieldReader::read(json, report);
  const ModelReader reference(json.at("reference"), report.reference);
  for (const ReadJson& entry : json.at("candidates")) {
    Comparison& comparison = report.candidates.emplace_back();
    const ModelReader candidate(entry, comparison.structure.model);
    read_comparison(entry, {&reference, &candidate}, report.samples > 0, comparison);
  }
  if (report.candidates.empty()) {
    const ModelReader nothing;
    read_comparison(json.at("alone"), {&reference, &nothing}, report.samples > 0, report.alone);
  }
  for (const ReadJson& note : list(json, "notes")) {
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
    const ReadJson document = ReadJson::parse(json);
    if (document.contains("part_format")) {
      fail("is one part of a run in shards, and not a report. Make one with `twinlens merge`.");
    }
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
  } catch (const ReadJson::parse_error& error) {
    refuse("its JSON breaks off or is invalid at byte " + std::to_string(error.byte));
  } catch (const ReadJson::exception& error) {
    const std::string_view cause = error.what();
    refuse(cause.substr(cause.find(' ') + 1));
  }
  return {};
}

}  // namespace twinlens
