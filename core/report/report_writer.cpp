// Writes a report. Most values are written twice: as data, which is read back, and as the text that
// people and released scripts read.
#include "core/report/json_fields.h"
#include "core/report/report_json.h"
#include "core/results/quantizer_names.h"
#include "core/text/difference_text.h"
#include "core/text/finding_text.h"
#include "core/text/repair_text.h"
#include "core/text/verdict.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

template <typename Items, typename Convert>
WrittenJson each(const Items& items, Convert convert) {
  WrittenJson array = WrittenJson::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

template <typename Convert>
WrittenJson each_index(std::size_t count, Convert convert) {
  return each(std::views::iota(std::size_t{0}, count), convert);
}

void put(WrittenJson& object, const char* key, const auto& value) {
  FieldWriter{object}(key, value);
}

WrittenJson names(const ModelInfo& model, const std::vector<std::size_t>& nodes) {
  return each(nodes, [&](std::size_t node) { return model.nodes[node].name; });
}

WrittenJson histogram_json(const Histogram& bins, const char* candidate_key) {
  WrittenJson json{{"low", bins.low}, {"high", bins.high}};
  if (!bins.counts[Reference].empty()) json["reference"] = bins.counts[Reference];
  if (!bins.counts[Candidate].empty()) json[candidate_key] = bins.counts[Candidate];
  return json;
}

// A figure holds nothing but the SQNR; the rest stands beside it, under keys with this prefix.
void put_measurement(WrittenJson& json, const Measurement* measurement, const char* figure_key,
                     const std::string& prefix) {
  if (measurement == nullptr) return;
  put(json, figure_key, measurement->sqnr);
  WrittenJson statistics = FieldWriter::json_of(*measurement);
  if (const std::optional<Problem>& problem = measurement->problem) {
    statistics["problem"] = problem_text(problem);
    if (problem->reason != Problem::Reason::Saved) put(statistics, "reason", problem->reason);
    if (problem->reason == Problem::Reason::ShapesDiffer) put(statistics, "sizes", problem->sizes);
  }
  json[prefix + "statistics"] = std::move(statistics);
  if (const auto& bins = measurement->histogram) {
    json[prefix + "histogram"] = histogram_json(*bins, "candidate");
  }
  if (const auto& bins = measurement->error_histogram) {
    json[prefix + "error_histogram"] = histogram_json(*bins, "counts");
  }
}

void put_result(WrittenJson& json, const std::vector<ValueNames>& values,
                const std::vector<Measurement>& measured, std::size_t at) {
  for (const Side side : both_sides) {
    if (!values[at][side].empty()) json[side_name(side)]["value"] = values[at][side];
  }
  if (at >= measured.size()) return;
  put_measurement(json, &measured[at], "activation", "");
  for (const Measurement& part : measured[at].parts) {
    WrittenJson entry{{"source", part.source}};
    put_measurement(entry, &part, "figure", "");
    json["parts"].push_back(std::move(entry));
  }
}

WrittenJson results_json(const std::vector<ValueNames>& values,
                         const std::vector<Measurement>& measured) {
  return each_index(values.size(), [&](std::size_t at) {
    WrittenJson json = WrittenJson::object();
    put_result(json, values, measured, at);
    return json;
  });
}

WrittenJson output_summary(const Measurement* output) {
  WrittenJson json = WrittenJson::object();
  if (output == nullptr) return json;
  if (output->sqnr) FieldWriter::put(json, *output->sqnr);
  FieldWriter{json}("agreement", output->agreement)("top1_agreement", output->top1_agreement)(
      "kl_divergence", output->kl_divergence)("problem", problem_text(output->problem));
  if (output->mismatched > 0) json["mismatched"] = output->mismatched;
  return json;
}

WrittenJson tensor_json(const TensorInfo& tensor) {
  WrittenJson json{{"name", tensor.name}};
  FieldWriter{json}("dtype", dtype_text(tensor))("shape", shape_text(tensor));
  if (tensor.type && tensor.type->has_shape) put(json, "sizes", tensor.type->shape);
  return json;
}

WrittenJson port_json(const ModelInfo& model, const PortInfo& port) {
  return port.node == none ? WrittenJson()
                           : WrittenJson::array({model.nodes[port.node].name, port.result});
}

WrittenJson node_json(const ModelInfo& model, const NodeInfo& node) {
  WrittenJson json{{"name", node.name},
                   {"operator", node.op},
                   {"canonical", node.canonical},
                   {"metatype", metatype_name(node.metatype)}};
  if (node.kind != NodeKind::Operator) put(json, "kind", node.kind);
  FieldWriter{json}("module", node.module)("scope", node.scope)("source", node.source)(
      "source_code", node.source_code);
  json["arguments"] = each(node.settings, [](const Setting& setting) {
    return WrittenJson::array({setting.name, setting_text(setting.value)});
  });
  if (!node.settings.empty()) {
    json["argument_values"] =
        each(node.settings, [](const Setting& setting) { return special_json(setting.value); });
  }
  json["weights"] = each(node.weights, tensor_json);
  json["inputs"] = each(node.inputs, [&](const PortInfo& port) { return port_json(model, port); });
  json["results"] = each(node.results, tensor_json);
  return json;
}

WrittenJson quantizer_json(const ModelInfo& model, const QuantizerInfo& quantizer) {
  WrittenJson json{{"nodes", names(model, quantizer.nodes)}};
  FieldWriter{json}("name", quantizer.name)("kind", quantizer.kind)(
      "dynamic", quantizer.is_dynamic)("levels", quantizer.levels)("bits", quantizer.bits())(
      "mismatch", quantizer.mismatch);
  if (quantizer.dtype != DType::Unknown) put(json, "dtype", quantizer.dtype);
  if (quantizer.granularity != Granularity::Unknown) {
    put(json, "granularity", quantizer.granularity);
  }
  if (quantizer.group) put(json, "group", model.quantizers[*quantizer.group].name);
  if (const std::optional<Grid>& grid = quantizer.grid) {
    json.update({{"scale", grid->scale},
                 {"zero_point", grid->zero_point},
                 {"low", grid->low()},
                 {"high", grid->high()},
                 {"lowest_level", grid->lowest_level},
                 {"highest_level", grid->highest_level}});
  }
  return json;
}

void put_model(WrittenJson& json, const ModelInfo& model) {
  put(json, "name", model.name);
  put(json, "deployment", model.deployment);
  json["quantizers"] = each(model.quantizers, [&](const QuantizerInfo& quantizer) {
    return quantizer_json(model, quantizer);
  });
  json["unrunnable"] = names(model, model.unrunnable);
  WrittenJson& graph =
      json["graph"] = {{"saved_by", model.format}, {"weight_bytes", model.weight_bytes}};
  graph["outputs"] =
      each(model.outputs, [&](const PortInfo& port) { return port_json(model, port); });
  graph["modules"] = each(model.module_classes, [](const auto& module) {
    return WrittenJson::array({module.first, module.second});
  });
  graph["nodes"] = each(model.nodes, [&](const NodeInfo& node) { return node_json(model, node); });
}

WrittenJson figure_json(const OutputFigure& figure) {
  WrittenJson json = figure.sqnr ? FieldWriter::json_of(*figure.sqnr) : WrittenJson::object();
  FieldWriter{json}
      .sum("signal", figure.signal)
      .sum("noise", figure.noise)("metric", figure.metric)("kl_divergence", figure.kl_divergence);
  if (!figure.parts.empty()) json["parts"] = each(figure.parts, figure_json);
  return json;
}

// The first output's figure under one key, and every output's under another.
void put_outputs(WrittenJson& json, const char* first_key, const char* list_key,
                 const OutputFigures& figures, const Structure& structure) {
  put(json, first_key, sqnr_at(figures, 0));
  if (figures.empty() || figures.size() != structure.outputs.size()) return;
  json[list_key] = each(figures, figure_json);
}

void put_quantizer_results(WrittenJson& json, const Comparison& comparison, std::size_t quantizer) {
  const QuantizerFigures& figures = comparison.measurements.of_quantizer(quantizer);
  FieldWriter::put(json, figures);
  put_measurement(json, if_any(figures.noise), "noise", "noise_");
  const QuantizerEffect& effect = comparison.diagnosis.sensitivity.of_quantizer(quantizer);
  const Structure& structure = comparison.structure;
  put_outputs(json, "output_without", "outputs_without", effect.without, structure);
  put_outputs(json, "output_without_group", "outputs_without_group", effect.without_group,
              structure);
  put_outputs(json, "output_alone", "outputs_alone", effect.alone, structure);
  FieldWriter{json}("estimated_share", effect.estimated_share);
}

WrittenJson difference_json(const Difference& difference, const Pair& pair,
                            const Sides<const ModelInfo*>& models) {
  WrittenJson json{{"kind", enum_name(kind_of(difference))},
                   {"text", difference_text(difference, pair, models, "->")}};
  FieldWriter::put_variant(json, "of", difference);
  if (const auto* settings = std::get_if<SettingsDiffer>(&difference)) {
    // None is null, so a side that lacks the setting has no key.
    for (const Side side : both_sides) {
      if (const auto& value = settings->values[side]) json[side_name(side)] = special_json(*value);
    }
  }
  return json;
}

WrittenJson pair_json(const Sides<const ModelInfo*>& models, const Pair& pair,
                      const PairMeasurements& measured) {
  WrittenJson json{{"name", pair.name}, {"metatype", metatype_name(pair.metatype)}};
  for (const Side side : both_sides) {
    const ModelInfo& model = *models[side];
    json[side_name(side)] = {
        {"nodes", names(model, pair.nodes[side])},
        {"modules", each(pair.nodes[side], [&](std::size_t n) { return model.nodes[n].module; })}};
  }
  if (!pair.results.empty()) put_result(json, pair.results, measured.results, 0);
  if (pair.results.size() > 1) json["results"] = results_json(pair.results, measured.results);
  put_measurement(json, if_any(pair.weight), "weight", "weight_");
  put_measurement(json, if_any(measured.local), "local", "local_");
  FieldWriter{json}("drop_db", measured.drop_db)("matched_by", pair.matched_by)(
      "confidence", pair.confidence)("doubt", doubt_text(measured))("change", pair.status);
  FieldWriter{json}("device", measured.device)("headroom", measured.headroom);
  json["differences"] = each(pair.differences, [&](const Difference& difference) {
    return difference_json(difference, pair, models);
  });
  json["operators"] = each(pair.operators, [&](const Sides<std::size_t>& row) {
    return each(both_sides, [&](Side side) {
      return row[side] == none ? WrittenJson() : WrittenJson(models[side]->nodes[row[side]].name);
    });
  });
  return json;
}

WrittenJson module_json(const ModuleFigure& figure) {
  WrittenJson json{{"module", figure.module}};
  put(json, "problem", caveat(figure.local));
  // A module from a report without sums has no statistics either.
  if (figure.local.sums) {
    put_measurement(json, &figure.local, "local", "local_");
  } else {
    put(json, "local", figure.local.sqnr);
  }
  return json;
}

WrittenJson finding_json(const Finding& finding, const Structure& structure) {
  WrittenJson json = FieldWriter::json_of(finding);
  FieldWriter{json}("message", finding_message(finding, structure))(
      "remedy", finding_remedy(finding, structure));
  if (!std::holds_alternative<SavedSentences>(finding.evidence)) {
    FieldWriter::put_variant(json["evidence"], "of", finding.evidence);
  }
  if (const std::optional<Fix>& fix = finding.fix) {
    json["fix"] = {{"changes", each(fix->changes, change_json)},
                   {"output", FieldWriter::json_of(fix->output)}};
  }
  return json;
}

WrittenJson recipe_object(const Recipe& recipe) {
  WrittenJson json = FieldWriter::json_of(recipe);
  put(json, "caution", chance_text(recipe.too_few_values));
  return json;
}

// Tensors are listed under "outputs" and "output_results", and plain numbers under "numbers".
void put_output_results(WrittenJson& json, const Comparison& comparison) {
  const Structure& structure = comparison.structure;
  WrittenJson results = results_json(structure.outputs, comparison.measurements.outputs);
  json["outputs"] = WrittenJson::array();
  json["output_results"] = WrittenJson::array();
  for (std::size_t at = 0; at < structure.outputs.size(); ++at) {
    const WrittenJson summary = output_summary(comparison.measurements.of_output(at));
    if (at < structure.output_names.size()) put(results[at], "name", structure.output_names[at]);
    if (at + structure.number_outputs < structure.outputs.size()) {
      json["outputs"].push_back(summary);
      json["output_results"].push_back(std::move(results[at]));
    } else {
      results[at].update(summary);
      json["numbers"].push_back(std::move(results[at]));
    }
  }
}

void put_comparison(WrittenJson& json, const ModelInfo& reference, const Comparison& comparison) {
  const Structure& structure = comparison.structure;
  const Measurements& measurements = comparison.measurements;
  const Diagnosis& diagnosis = comparison.diagnosis;
  const Sides<const ModelInfo*> models{&reference, &structure.model};
  put_output_results(json, comparison);
  FieldWriter{json}("metrics", measurements.metrics)("answers", measurements.answers)(
      "device", measurements.device);
  FieldWriter{json}.list("interface_differences", structure.interface_differences);
  FieldWriter{json}("unrelated", structure.unrelated)("rewired_outputs", structure.rewired_outputs)(
      "sensitivity_samples", diagnosis.sensitivity.samples)("screened_by",
                                                            diagnosis.sensitivity.screen);
  json["findings"] = each(diagnosis.findings,
                          [&](const Finding& finding) { return finding_json(finding, structure); });
  json["modules"] = each(measurements.modules, module_json);
  if (diagnosis.recipe) json["recipe"] = recipe_object(*diagnosis.recipe);
  if (comparison.repair) {
    json["repair"] = FieldWriter::json_of(*comparison.repair);
    json["repair"]["headline"] = repair_headline(*comparison.repair);
  }
  put_outputs(json, "swept_output", "swept_outputs", diagnosis.sensitivity.baseline, structure);
  json["hypothesis"] = each(structure.changes, change_json);
  FieldWriter{json["origin"]}("structure", structure.origin)("measurements", measurements.origin)(
      "diagnosis", diagnosis.origin);
  for (const Side side : both_sides) {
    json["unmatched"][side_name(side)] = names(*models[side], structure.unmatched[side]);
  }
  json["pairs"] = each_index(structure.pairs.size(), [&](std::size_t at) {
    return pair_json(models, structure.pairs[at], measurements.of_pair(at));
  });
}

WrittenJson candidate_json(const Report& report, const Comparison& comparison) {
  WrittenJson json{{"path", comparison.model().path}};
  const Verdict verdict = verdict_of(report, comparison);
  json["verdict"] = {{"health", enum_name(verdict.health)},
                     {"headline", verdict.headline},
                     {"detail", verdict.detail}};
  put_comparison(json, report.reference, comparison);
  put_model(json, comparison.model());
  const std::vector<std::string> labels =
      quantizer_names(comparison.model(), comparison.structure, Candidate);
  for (std::size_t at = 0; at < comparison.model().quantizers.size(); ++at) {
    json["quantizers"][at]["label"] = labels[at];
    put_quantizer_results(json["quantizers"][at], comparison, at);
  }
  return json;
}

WrittenJson key_json(const NodeKey& key) {
  WrittenJson json{{"node", key.node}};
  if (key.candidate != none) json["candidate"] = key.candidate;
  return json;
}

WrittenJson view_json(const View& view) {
  WrittenJson json{{"candidate", view.presentation.candidate},
                   {"unfold_quantizers", view.presentation.unfold_quantizers},
                   {"show_auxiliary", view.presentation.show_auxiliary},
                   {"fold_unchanged", view.presentation.fold_unchanged},
                   {"colour_by", view.colour_by ? colour_key(*view.colour_by) : ""},
                   {"bands", {view.bands.bad, view.bands.doubtful}},
                   {"expanded", view.expanded},
                   {"zoom", view.zoom},
                   {"area", {view.area.x, view.area.y, view.area.width, view.area.height}}};
  if (view.selected) json["selected"] = key_json(*view.selected);
  return json;
}

}  // namespace

std::string recipe_json(const Recipe& recipe) {
  return recipe_object(recipe).dump(2, ' ', false, WrittenJson::error_handler_t::replace) + '\n';
}

std::string report_json(const Report& report, const Annotations& annotations) {
  WrittenJson json{{"format", report_format}, {"samples", report.samples}};
  put(json, "inputs", report.source.path.string());
  put(json, "labels", report.source.labels.string());
  json["example_inputs"] = report.samples > 0 && report.source.is_example();
  FieldWriter::put(json, report);
  json["candidates"] = each(report.candidates, [&](const Comparison& comparison) {
    return candidate_json(report, comparison);
  });
  json["reference"] = {{"path", report.reference.path}};
  put_model(json["reference"], report.reference);
  if (report.candidates.empty()) put_comparison(json["alone"], report.reference, report.alone);
  json["notes"] = each(annotations.notes, [](const auto& note) {
    WrittenJson entry = key_json(note.first);
    entry["text"] = note.second;
    return entry;
  });
  if (annotations.view) json["view"] = view_json(*annotations.view);
  // A path need not be UTF-8.
  return json.dump(-1, ' ', false, WrittenJson::error_handler_t::replace) + '\n';
}

}  // namespace twinlens
