// The JSON keys of measurements. json_fields.h says how they are used.
#pragma once

#include "core/report/json_values.h"
#include "core/results/measurements.h"

namespace twinlens {

void fields(auto& io, Is<Sqnr> auto& x) {
  io.nullable("sqnr_db", x.db);
  io("exact", x.exact);
}

void fields(auto& io, Is<SampleFigure> auto& x) { io("sample", x.sample)("sqnr_db", x.sqnr_db); }

void fields(auto& io, Is<ChannelFigure> auto& x) {
  io("axis", x.axis)("channel", x.channel)("count", x.count)("sqnr_db", x.sqnr_db);
}

// The four counts of elements stand beside the sums, in the measurement.
void fields(auto& io, Is<ErrorSums> auto& x) {
  io.sum("signal", x.signal).sum("noise", x.noise).sum("candidate_energy", x.candidate_energy);
  io.sum("product", x.product).sum("reference_total", x.totals[Reference]);
  io.sum("candidate_total", x.totals[Candidate]).sum("max_error", x.max_error)("equal", x.equal);
  io.sum("rows", x.rows).sum("rows_with_same_top1", x.rows_with_same_top1);
  io.sum("kl_divergence", x.kl_divergence).sum("overflowed", x.overflowed);
}

void fields(auto& io, Is<Measurement> auto& x) {
  io("elements", x.elements)("masked", x.masked)("non_finite", x.non_finite);
  io("mismatched", x.mismatched)("cosine", x.cosine)("correlation", x.correlation);
  io("mean_squared_error", x.mean_squared_error)("max_error", x.max_error);
  io("agreement", x.agreement)("worst_samples", x.worst_samples);
  io("top1_agreement", x.top1_agreement)("kl_divergence", x.kl_divergence)("sums", x.sums);
  io("worst_channel", x.worst_channel).flag("includes_padding", x.includes_padding);
}

void fields(auto& io, Is<Metric> auto& x) {
  io("name", x.kind)("output", x.output)("reference", x.reference)("candidate", x.candidate);
  io("change", x.change)("interval", x.interval)("examples", x.examples)("positions", x.positions);
  io("has_ground_truth", x.has_ground_truth)("within_chance", x.within_chance);
  io("examples_to_settle", x.examples_to_settle);
  io.flag("exact", x.is_exact).flag("near_guessing", x.is_near_guessing);
}

void fields(auto& io, Is<ChangedExample> auto& x) {
  io("example", x.example)("file", x.file)("row", x.row)("position", x.position);
  io("reference", x.answers[Reference])("candidate", x.answers[Candidate])("label", x.label);
  io.flag("picture", x.is_picture);
}

void fields(auto& io, Is<ClassChange> auto& x) {
  io("label", x.label)("examples", x.examples);
  io("reference_right", x.right[Reference])("candidate_right", x.right[Candidate]);
}

void fields(auto& io, Is<Answers> auto& x) {
  io("output", x.output)("examples", x.examples)("changed", x.changed);
  io("changed_examples", x.changed_examples)("classes", x.classes);
}

void fields(auto& io, Is<Channels> auto& x) {
  io("count", x.count)("width", x.width)("low", x.low)("high", x.high)("sqnr_db", x.sqnr_db);
  io("outliers", x.outliers)("peak_ratio", x.peak_ratio)("typical_db", x.typical_db);
}

void fields(auto& io, Is<ClippingSums> auto& x) {
  io.sum("elements", x.elements).sum("clipped", x.clipped);
  io.sum("noise", x.noise).sum("clipping_noise", x.clipping_noise);
}

void fields(auto& io, Is<QuantizerFigures> auto& x) {
  io("clipped_share", x.clipped_share)("clipping_share", x.clipping_share);
  io("clipping_sums", x.clipping_sums)("levels_used", x.levels_used)("channels", x.channels);
  io("input_range", x.input_range);
}

}  // namespace twinlens
