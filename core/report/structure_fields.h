// The JSON keys of a structure: its changes and its differences. json_fields.h says how they are
// used.
#pragma once

#include "core/report/json_values.h"
#include "core/results/structure.h"

namespace twinlens {

inline const char* tag(const BypassQuantizer& /*x*/) { return "bypass"; }
inline const char* tag(const Requantize& /*x*/) { return "requantize"; }
inline const char* tag(const KeepInFloat& /*x*/) { return "float"; }

void fields(auto& io, Is<ValueRange> auto& x) { io("low", x.low)("high", x.high); }
void fields(auto& io, Is<SmoothedChannel> auto& x) {
  io("channel", x.channel)("divisor", x.divisor);
}
void fields(auto& io, Is<BypassQuantizer> auto& x) { io("target", x.quantizer); }
void fields(auto& io, Is<Requantize> auto& x) { io("target", x.quantizer)("bits", x.bits); }
void fields(auto& io, Is<KeepInFloat> auto& x) { io("target", x.module); }

inline WrittenJson change_json(const Change& change) {
  WrittenJson json;
  FieldWriter::put_variant(json, "action", change);
  const auto* requantize = std::get_if<Requantize>(&change);
  if (requantize != nullptr && requantize->range) FieldWriter::put(json, *requantize->range);
  if (requantize != nullptr && !requantize->smoothing.empty()) {
    json["smoothing"] = FieldWriter::json_of(requantize->smoothing);
  }
  return json;
}

inline Change read_change(const ReadJson& json) {
  Change change;
  FieldReader::read_variant(json, "action", change);
  auto* requantize = std::get_if<Requantize>(&change);
  if (requantize != nullptr && json.contains("low")) requantize->range = read_as<ValueRange>(json);
  if (requantize != nullptr && json.contains("smoothing")) {
    requantize->smoothing = read_as<SmoothedChannels>(json.at("smoothing"));
  }
  return change;
}

void fields(auto& io, Is<GridMismatch> auto& x) {
  io("scale_ratio", x.scale_ratio)("zero_point_shift", x.zero_point_shift);
}

void fields(auto& io, Is<InterfaceDifference> auto& x) {
  io("kind", x.kind)("output", x.output)("name", x.name);
}

inline const char* tag(const QuantizersDiffer& /*x*/) { return "quantizers"; }
inline const char* tag(const OperatorsDiffer& /*x*/) { return "operators"; }
inline const char* tag(const NormFolded& /*x*/) { return "folded_norm"; }
inline const char* tag(const FactorMoved& /*x*/) { return "moved_factor"; }
inline const char* tag(const OperatorCountsDiffer& /*x*/) { return "operator_counts"; }
inline const char* tag(const SettingsDiffer& /*x*/) { return "argument"; }
inline const char* tag(const OperandsSwapped& /*x*/) { return "operand_order"; }
inline const char* tag(const StoredTensorCountsDiffer& /*x*/) { return "stored_tensor_counts"; }
inline const char* tag(const InputsDiffer& /*x*/) { return "inputs"; }
inline const char* tag(const ShapesDiffer& /*x*/) { return "shapes"; }
inline const char* tag(const TypesDiffer& /*x*/) { return "dtypes"; }
inline const char* tag(const WeightsDiffer& /*x*/) { return "weight"; }
inline const char* tag(const ConstantsDiffer& /*x*/) { return "constant"; }
inline const char* tag(const SavedDifference& /*x*/) { return "text"; }

void fields(auto& io, Is<QuantizersDiffer> auto& x) { io("quantizers", x.quantizers); }
void fields(auto& io, Is<OperatorsDiffer> auto& x) {
  io("operators", x.operators)("respelling", x.is_respelling);
}
void fields(auto& io, Is<NormFolded> auto& x) { io("side", x.side); }
void fields(auto& io, Is<FactorMoved> auto& x) { io("scaler", x.is_scaler); }
void fields(auto& io, Is<OperatorCountsDiffer> auto& x) { io("counts", x.counts); }
void fields(auto& io, Is<SettingsDiffer> auto& x) { io("node", x.node)("name", x.name); }
void fields(auto& io, Is<OperandsSwapped> auto& x) { io("node", x.node); }
void fields(auto& io, Is<StoredTensorCountsDiffer> auto& x) { io("counts", x.counts); }
void fields(auto& /*io*/, Is<InputsDiffer> auto& /*x*/) {}
void fields(auto& io, Is<ShapesDiffer> auto& x) { io("tensor", x.tensor)("sizes", x.shapes); }
void fields(auto& io, Is<TypesDiffer> auto& x) { io("tensor", x.tensor)("dtypes", x.dtypes); }
void fields(auto& /*io*/, Is<WeightsDiffer> auto& /*x*/) {}
void fields(auto& io, Is<ConstantsDiffer> auto& x) { io("name", x.name)("max_error", x.max_error); }
void fields(auto& io, Is<SavedDifference> auto& x) { io("kind", x.kind)("text", x.text); }

}  // namespace twinlens
