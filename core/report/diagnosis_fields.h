// The JSON keys of a diagnosis. json_fields.h says how they are used.
#pragma once

#include "core/report/json_values.h"
#include "core/results/diagnosis.h"
#include "core/results/repair.h"

namespace twinlens {

inline const char* tag(const QuantizerEvidence& /*x*/) { return "quantizer"; }
inline const char* tag(const NonFiniteEvidence& /*x*/) { return "non_finite"; }
inline const char* tag(const SizeEvidence& /*x*/) { return "size"; }
inline const char* tag(const PrecisionEvidence& /*x*/) { return "precision"; }
inline const char* tag(const WholeModelEvidence& /*x*/) { return "whole_model"; }
inline const char* tag(const DeviceEvidence& /*x*/) { return "device"; }
inline const char* tag(const RangeEvidence& /*x*/) { return "range"; }
inline const char* tag(const SavedSentences& /*x*/) { return "text"; }

void fields(auto& io, Is<MixedPieces> auto& x) {
  io("large", x.large)("small", x.small)("ratio", x.ratio);
}

void fields(auto& io, Is<QuantizerEvidence> auto& x) {
  io("own", x.own)("clipped_share", x.clipped_share)("clipping_share", x.clipping_share);
  io("levels_used", x.levels_used)("channel_count", x.channel_count)("outliers", x.outliers);
  io("peak_ratio", x.peak_ratio)("typical_db", x.typical_db);
  io("output_with", x.output_with)("output_without", x.output_without);
  io("input_range", x.input_range)("pieces", x.pieces)("common_cause", x.common_cause);
}

void fields(auto& io, Is<PrecisionEvidence> auto& x) {
  io("module", x.module)("dtype", x.dtype);
  io("output_with", x.output_with)("output_without", x.output_without);
}

void fields(auto& io, Is<WholeModelEvidence> auto& x) {
  io("output_with", x.output_with)("without_any", x.without_any);
  io("without_weights", x.without_weights)("without_activations", x.without_activations);
  io("dtype", x.dtype)("place", x.place);
}
void fields(auto& io, Is<NonFiniteEvidence> auto& x) {
  io("pair", x.pair)("elements", x.elements)("in_weight", x.is_in_weight);
}
void fields(auto& io, Is<SizeEvidence> auto& x) {
  io("pair", x.pair)("dtype", x.dtype)("bytes", x.bytes).list("tied_pairs", x.tied_pairs);
}
void fields(auto& io, Is<DeviceEvidence> auto& x) {
  io("stretch", x.stretch)("place", x.place).flag("input", x.is_input);
  io("level", x.level).list("kernels", x.kernels);
}
void fields(auto& io, Is<RangeEvidence> auto& x) {
  io("pair", x.pair)("headroom", x.headroom)("dtype", x.dtype)("in_weight", x.is_in_weight);
}
void fields(auto& io, Is<SavedSentences> auto& x) { io("message", x.message)("remedy", x.remedy); }

void fields(auto& io, Is<FindingMetric> auto& x) {
  io("name", x.kind)("with", x.with)("without", x.without)("with_fix", x.fixed);
}

void fields(auto& io, Is<Finding> auto& x) {
  io("cause", x.cause)("nodes", x.nodes)("quantizer", x.quantizer)("gain_db", x.gain_db);
  io("output", x.output)("part", x.part).list("members", x.members)("metric", x.metric);
}

void fields(auto& io, Is<FloatOperator> auto& x) {
  io("module", x.module)("function", x.function)("index", x.index);
}

void fields(auto& io, Is<Recipe::Point> auto& x) {
  io("layers", x.layers)("weight_bytes", x.weight_bytes)("output", x.output);
  io("metric", x.metric)("kl_divergence", x.kl_divergence);
}

void fields(auto& io, Is<RecipeMetric> auto& x) {
  io("name", x.kind)("reference", x.reference)("max_drop", x.max_drop);
}

void fields(auto& io, Is<RecipeCheck> auto& x) {
  io("samples", x.samples)("before", x.before)("after", x.after);
  io("reference_metric", x.reference_metric)("metric_before", x.metric_before);
  io("metric_after", x.metric_after);
}

void fields(auto& io, Is<RankedLayer> auto& x) {
  io("module", x.module)("bits", x.bits)("extra_bytes", x.extra_bytes);
  io("estimated_share", x.estimated_share);
}

void fields(auto& io, Is<Float32Nodes> auto& x) {
  io("dtype", x.dtype)("onnx", x.is_onnx)("nodes", x.nodes)("modules", x.modules);
}

void fields(auto& io, Is<Recipe> auto& x) {
  io("target_db", x.target_db)("reached", x.reached)("float_modules", x.float_modules);
  io("result", x.result)("curve", x.curve)("samples", x.samples);
  io("check", x.check)("too_few_values", x.too_few_values);
  io.list("float_operators", x.float_operators)("quantized_modules", x.quantized_modules);
  io("nodes_to_exclude", x.nodes_to_exclude)("metric", x.metric);
  io.list("eight_bit_modules", x.eight_bit_modules)
      .list("eight_bit_quantizers", x.eight_bit_quantizers);
  io.list("eight_bit_nodes", x.eight_bit_nodes).list("ranking", x.ranking)("float32", x.float32);
}

void fields(auto& io, Is<RepairStep> auto& x) {
  io("kind", x.kind)("nodes", x.nodes)("places", x.places)("gain_db", x.gain_db)("bytes", x.bytes);
}

void fields(auto& io, Is<RepairCheck> auto& x) {
  io("samples", x.samples)("before", x.before)("after", x.after);
  io.list("metrics_before", x.metrics_before).list("metrics_after", x.metrics_after);
}

void fields(auto& io, Is<UnusedKind> auto& x) { io("kind", x.kind)("reason", x.reason); }

void fields(auto& io, Is<Repair> auto& x) {
  io("path", x.path)("reached", x.reached)("check", x.check)("steps", x.steps)("curve", x.curve);
  io("target_db", x.target_db)("metric", x.metric)("max_bytes", x.max_bytes);
  io("fitting_samples", x.fitting_samples)("choosing_samples", x.choosing_samples);
  io.list("unused_kinds", x.unused_kinds)
      .list("failed_steps", x.failed_steps)
      .flag("interrupted", x.was_interrupted)
      .flag("undone", x.was_undone);
}

}  // namespace twinlens
