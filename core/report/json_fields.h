// The JSON keys of the results' structs, listed once for both writing and reading. Keys are never
// renamed. What refers to nodes by name, or is also written as a sentence, is left to the writer
// and the reader themselves.
#pragma once

#include "core/report/deployment_fields.h"
#include "core/report/diagnosis_fields.h"
#include "core/report/measurement_fields.h"
#include "core/report/structure_fields.h"
#include "core/results/report.h"

namespace twinlens {

void fields(auto& io, Is<StructureOrigin> auto& x) {
  io("models", x.models)("matching", x.matching)("changes", x.changes);
}

void fields(auto& io, Is<MeasurementsOrigin> auto& x) {
  io("structure", x.structure)("samples", x.samples)("quantized_engine", x.quantized_engine);
}

void fields(auto& io, Is<Objective> auto& x) { io("output", x.output)("metric", x.metric); }

void fields(auto& io, Is<MetricChoice> auto& x) { io("name", x.kind)("output", x.output); }

void fields(auto& io, Is<DiagnosisOrigin> auto& x) {
  io("measurements", x.measurements)("objective", x.objective);
}

void fields(auto& io, Is<Pairing> auto& x) {
  io("candidate", x.candidate)("reference_node", x.reference_node);
  io("candidate_node", x.candidate_node);
}

void fields(auto& io, Is<PicturePreprocessing> auto& x) {
  io("crop_share", x.crop_share)("size", x.size)("mean", x.mean)("deviation", x.deviation);
  io("interpolation", x.interpolation)("crop_mode", x.crop_mode);
}

void fields(auto& io, Is<Report> auto& x) {
  io("random_samples", x.source.random_count)("seed", x.source.seed);
  io("sample_limit", x.source.limit)("pictures", x.source.pictures)("partial", x.partial);
  io("weights_compared", x.weights_compared)("quantized_engine", x.quantized_engine);
  io("rules", x.rules)("warnings", x.warnings)("pairings", x.pairings);
  io("sample_files", x.sample_files).list("class_names", x.class_names)("example", x.example);
  io("padded_share", x.padded_share);
  io.list("chosen_metrics", x.source.metrics.chosen);
  io("ignored_label", x.source.metrics.ignored_label)("ignore_padding", x.source.ignore_padding);
}

}  // namespace twinlens
