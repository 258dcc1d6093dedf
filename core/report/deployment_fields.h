// The JSON keys of a deployed run. json_fields.h says how they are used.
#pragma once

#include "core/report/json_values.h"
#include "core/results/deployment.h"

namespace twinlens {

void fields(auto& io, Is<Deployment> auto& x) {
  io("kind", x.kind)("dump", x.dump)("dtype", x.dtype);
}

void fields(auto& io, Is<RecordedTensor> auto& x) {
  io("name", x.name)("value", x.value)("dtype", x.dtype).flag("by_content", x.is_by_content);
  io.flag("channels_last", x.is_channels_last).flag("dequantized", x.is_dequantized);
}

void fields(auto& io, Is<Stretch> auto& x) {
  io("value", x.value)("figure", x.sqnr)("tolerated", x.tolerated).sum("mismatched", x.mismatched);
  io("worst_sample", x.worst_sample)("follows", x.follows);
}

void fields(auto& io, Is<SaturatingLayer> auto& x) {
  io("node", x.node)("estimated_sqnr_db", x.sqnr_db);
}

void fields(auto& io, Is<DeviceCheck> auto& x) {
  io("stretches", x.stretches)("tensors", x.tensors)("unmatched", x.unmatched);
  io.list("saturating", x.saturating);
}

void fields(auto& io, Is<Headroom> auto& x) {
  io("peak", x.peak)("limit", x.limit)("vanishes", x.vanishes);
}

}  // namespace twinlens
