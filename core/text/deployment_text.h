// Words for deployed runs: what a device's check and a simulation's ranges show.
#pragma once

#include "core/text/task_tables.h"

namespace twinlens {

// Names each deployment that has no name after its file: "int8.onnx on the device", "int8.onnx in
// ONNX Runtime" or "float.pt2 in float16".
void name_deployments(Report& report);

// By how much the values could grow: "12×" or "0.04×".
std::string headroom_text(const Headroom& headroom);

// The pairs that have a headroom, the tightest first.
std::vector<std::size_t> tightest_pairs(const Measurements& measurements);

// What the check or the simulation shows, in one sentence; empty for any other candidate.
std::string deployment_summary(const Comparison& comparison);

// How a dump's tensors were taken, where that was not plain.
std::vector<std::string> dump_notes(const DeviceCheck& check);

// Warnings on tensors that were not matched, and on 8-bit products that saturate.
std::vector<std::string> device_warnings(const Comparison& comparison);

// A device's worst stretches, or a simulation's tightest pairs. Otherwise it has no rows.
TaskTable deployment_table(const Comparison& comparison, std::size_t most_rows);

// The sentences of the two kinds of finding.
std::string device_message(const DeviceEvidence& evidence, const ModelInfo& model);
std::string device_evidence(const DeviceEvidence& evidence);
std::string device_advice(const DeviceEvidence& evidence, const ModelInfo& model);
std::string range_evidence(const RangeEvidence& evidence);

// Whether the finding blames a stretch that can be written as a reproducer.
bool has_reproducer(const Finding& finding, const ModelInfo& model);
// The index of the candidate's first such finding.
std::optional<std::size_t> first_reproducible(const Comparison& comparison);

}  // namespace twinlens
