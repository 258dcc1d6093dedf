// The JSON keys of a diagnosis. json_fields.h says how they are used.
#pragma once

#include "core/report/json_values.h"
#include "core/results/diagnosis.h"

namespace twinlens {

inline const char* tag(const QuantizerEvidence& /*x*/) { return "quantizer"; }
inline const char* tag(const NonFiniteEvidence& /*x*/) { return "non_finite"; }
inline const char* tag(const SizeEvidence& /*x*/) { return "size"; }
inline const char* tag(const SavedSentences& /*x*/) { return "text"; }

void fields(auto& io, Is<QuantizerEvidence> auto& x) {
  io("own", x.own)("clipped_share", x.clipped_share)("clipping_share", x.clipping_share);
  io("levels_used", x.levels_used)("channel_count", x.channel_count)("outliers", x.outliers);
  io("peak_ratio", x.peak_ratio)("typical_db", x.typical_db);
  io("output_with", x.output_with)("output_without", x.output_without);
}
void fields(auto& io, Is<NonFiniteEvidence> auto& x) { io("pair", x.pair)("elements", x.elements); }
void fields(auto& io, Is<SizeEvidence> auto& x) {
  io("pair", x.pair)("dtype", x.dtype)("bytes", x.bytes);
}
void fields(auto& io, Is<SavedSentences> auto& x) { io("message", x.message)("remedy", x.remedy); }

void fields(auto& io, Is<Finding> auto& x) {
  io("cause", x.cause)("nodes", x.nodes)("quantizer", x.quantizer)("gain_db", x.gain_db);
  io("output", x.output);
}

void fields(auto& io, Is<Recipe::Point> auto& x) {
  io("layers", x.layers)("weight_bytes", x.weight_bytes)("output", x.output);
}

void fields(auto& io, Is<RecipeCheck> auto& x) {
  io("samples", x.samples)("before", x.before)("after", x.after);
}

void fields(auto& io, Is<Recipe> auto& x) {
  io("target_db", x.target_db)("reached", x.reached)("float_modules", x.float_modules);
  io("result", x.result)("curve", x.curve)("samples", x.samples);
  io("check", x.check)("too_few_values", x.too_few_values);
}

}  // namespace twinlens
