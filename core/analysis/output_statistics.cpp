#include "core/analysis/output_statistics.h"

#include <ATen/ops/stack.h>
#include <cmath>

#include "core/graph/outputs.h"

namespace twinlens {
namespace {

using Detail = TensorStatistics::Detail;

ValueId output_at(const Graph& graph, std::size_t index) {
  return index < graph.outputs.size() ? graph.outputs[index] : none;
}

}  // namespace

OutputStatistics::OutputStatistics(const Models& models, std::size_t index, bool in_detail)
    : parts_(models[Reference]->graph(), output_at(models[Reference]->graph(), index)),
      whole_(in_detail ? Detail::Histograms : Detail::Figures),
      pieces_(parts_.sources().size(), TensorStatistics(Detail::Figures)) {
  const Graph& graph = models[Reference]->graph();
  if (!outputs_correspond(graph, models[Candidate]->graph(), index)) {
    whole_.mark_unmeasurable(Problem::Reason::OutputCountDiffers);
    return;
  }
  if (in_detail) channel_place_ = channel_place(graph, graph.outputs[index]);
  scores_logits_ = in_detail && is_logits(graph, graph.outputs[index]);
  if (!is_cast_from_float(graph, graph.outputs[index])) return;
  whole_.treat_as_quantities();
  for (TensorStatistics& piece : pieces_) piece.treat_as_quantities();
}

std::optional<ScoredLogits> OutputStatistics::add(const at::Tensor& reference,
                                                  const at::Tensor& candidate,
                                                  const Padding& padding, std::size_t sample) {
  whole_.add(reference, candidate, sample, padding);
  const at::Tensor padded =
      padding.where.defined() ? padding.where.expand(reference.sizes()) : at::Tensor();
  for (std::size_t at = 0; at < pieces_.size(); ++at) {
    pieces_[at].add(parts_.piece(reference, at), parts_.piece(candidate, at), sample,
                    {parts_.piece(padded, at), padding.is_unknown});
  }
  if (channel_place_ && reference.defined() && candidate.defined() && reference.dim() > 1 &&
      reference.sizes() == candidate.sizes() && !reference.is_complex() &&
      !candidate.is_complex()) {
    const auto reals = [&](const at::Tensor& tensor) {
      const at::Tensor all = dense_values(tensor).to(at::kFloat);
      return padded.defined() ? all.masked_fill(padded, 0) : all;
    };
    add_channels(reals(reference), reals(candidate));
  }
  if (!scores_logits_ || !can_score_logits(reference, candidate)) return std::nullopt;
  ScoredLogits scored = score_logits(reference, candidate);
  whole_.add_logits(scored, padding);
  return scored;
}

void OutputStatistics::add_channels(const at::Tensor& reference, const at::Tensor& candidate) {
  const bool is_second =
      channel_place_ == ChannelPlace::Second ||
      (channel_place_ == ChannelPlace::Shorter && reference.size(1) < reference.size(-1));
  const std::int64_t axis = is_second ? 1 : reference.dim() - 1;
  std::vector<std::int64_t> others;
  for (std::int64_t at = 0; at < reference.dim(); ++at) {
    if (at != axis) others.push_back(at);
  }
  add_channel_sums(
      at::stack({reference.square().sum(others), candidate.sub(reference).square_().sum(others)})
          .to(at::kDouble),
      axis);
}

void OutputStatistics::add_channel_sums(const at::Tensor& sums, std::int64_t axis) {
  if (by_channel_.defined() && (by_channel_.sizes() != sums.sizes() || axis_ != axis)) {
    channel_place_.reset();  // An axis whose length changes holds no channels.
    return;
  }
  by_channel_ = by_channel_.defined() ? by_channel_.add(sums) : sums;
  axis_ = axis;
}

OutputSums OutputStatistics::sums() const {
  OutputSums sums{whole_.sums(), {}, channel_place_.has_value(), axis_, numbers_in(by_channel_)};
  for (const TensorStatistics& piece : pieces_) sums.parts.push_back(piece.sums());
  return sums;
}

void OutputStatistics::merge(const OutputSums& other) {
  whole_.merge(other.whole);
  merge_each(pieces_, other.parts);
  if (!other.has_channels) channel_place_.reset();
  if (!other.by_channel.empty()) {
    add_channel_sums(matrix_of(other.by_channel, 2), other.channel_axis);
  }
}

std::optional<ChannelFigure> OutputStatistics::worst_channel() const {
  if (!channel_place_ || !by_channel_.defined() || by_channel_.size(1) < 2) return std::nullopt;
  const auto sums = by_channel_.accessor<double, 2>();
  std::optional<ChannelFigure> worst;
  for (std::int64_t channel = 0; channel < sums.size(1); ++channel) {
    // A channel that is dead, exact or masked has no finite figure.
    const double db = 10 * std::log10(sums[0][channel] / sums[1][channel]);
    if (std::isfinite(db) && (!worst || db < worst->sqnr_db)) {
      worst = {static_cast<std::size_t>(axis_), static_cast<std::size_t>(channel),
               static_cast<std::size_t>(sums.size(1)), db};
    }
  }
  return worst;
}

Measurement OutputStatistics::result() const {
  Measurement result = whole_.result();
  if (!result.sqnr) return result;
  result.worst_channel = worst_channel();
  for (std::size_t at = 0; at < pieces_.size(); ++at) {
    result.parts.emplace_back(pieces_[at].result()).source = parts_.sources()[at];
  }
  return result;
}

}  // namespace twinlens
