// The JSON keys of a shard's part. core/report/json_fields.h says how they are used.
#pragma once

#include "core/engine/part_file.h"
#include "core/report/json_fields.h"

namespace twinlens {

void fields(auto& io, Is<CountedSums> auto& x) {
  using Base = std::conditional_t<std::is_const_v<std::remove_reference_t<decltype(x)>>,
                                  const ErrorSums, ErrorSums>;
  fields(io, static_cast<Base&>(x));
  io.sum("elements", x.elements).sum("masked", x.masked).sum("non_finite", x.non_finite);
  io.sum("mismatched", x.mismatched).flag("quantities", x.are_quantities);
}

void fields(auto& io, Is<HistogramSums> auto& x) {
  io("least", x.least)("most", x.most)("counts", x.counts);
}

void fields(auto& io, Is<Problem> auto& x) { io("reason", x.reason)("sizes", x.sizes); }

void fields(auto& io, Is<TensorSums> auto& x) {
  io("errors", x.errors)("values", x.values)("differences", x.differences).flag("used", x.is_used);
  io.flag("includes_padding", x.includes_padding)("problem", x.problem)
      .list("worst_samples", x.worst_samples);
}

void fields(auto& io, Is<OutputSums> auto& x) {
  io("whole", x.whole).list("parts", x.parts).flag("has_channels", x.has_channels);
  io("channel_axis", x.channel_axis).list("by_channel", x.by_channel);
}

void fields(auto& io, Is<QuantizerSums> auto& x) {
  io("noise", x.noise).list("levels", x.levels)("clipping", x.clipping)("range", x.range);
  io.flag("channels_vary", x.channels_vary).list("by_channel", x.by_channel);
}

void fields(auto& io, Is<Moments> auto& x) {
  io("count", x.count)("sums", x.sums)("products", x.products);
}

void fields(auto& io, Is<MetricSums> auto& x) {
  io("name", x.kind)("output", x.output)("has_ground_truth", x.has_ground_truth)("samples",
                                                                                 x.samples);
  io("moments", x.moments)("classes", x.classes).list("counts", x.counts)("range", x.range);
  io.list("embeddings", x.embeddings);
}

void fields(auto& io, Is<TaskSums> auto& x) {
  io("samples", x.samples)
      .list("metrics", x.metrics)("answers", x.answers)
      .list("counts", x.counts);
  io.sum("tokens", x.tokens).sum("padded_tokens", x.padded_tokens)("problem", x.problem);
}

void fields(auto& io, Is<TensorType> auto& x) { io("dtype", x.dtype)("sizes", x.shape); }

void fields(auto& io, Is<CandidateSums> auto& x) {
  io("results", x.results)("locals", x.locals)("outputs", x.outputs)("quantizers", x.quantizers);
  io("task", x.task)("seen_types", x.seen_types);
}

void fields(auto& io, Is<SweepSums::Outputs> auto& x) { io("errors", x.errors)("task", x.task); }

void fields(auto& io, Is<SweepSums> auto& x) {
  io("samples", x.samples)("base", x.base)("variants", x.variants);
}

// Each key is the flag's name.
void fields(auto& io, Is<RunOptions> auto& x) {
  io("random", x.samples.random_count)("seed", x.samples.seed)("limit", x.samples.limit);
  io("pictures", x.samples.pictures)("metric", x.samples.metrics.chosen);
  io("ignore-label", x.samples.metrics.ignored_label)("ignore-padding", x.samples.ignore_padding);
  io("depth", x.depth)("local-module", x.modules)("objective", x.objective)("target", x.target_db);
  io("target-drop", x.target_drop)("only-example", x.example)("sweep-samples", x.sweep_limit);
}

void fields(auto& io, Is<Part> auto& x) {
  io("shard", x.shard.index)("shards", x.shard.count)("folder", x.folder)("models", x.models);
  io("names", x.study.names)("pairings", x.study.pairings)("engine", x.study.quantized_engine);
  io("options", x.options)("origins", x.origins)("all_samples", x.all_samples);
  io("sample_files", x.sample_files)("samples", x.samples)("sums", x.sums)("sweeps", x.sweeps);
}

}  // namespace twinlens
