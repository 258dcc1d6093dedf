#include "core/analysis/follower.h"

#include <algorithm>
#include "core/analysis/weight_figures.h"
#include "core/base/error.h"

namespace twinlens {
namespace {

using Purpose = Runner::Purpose;

constexpr const char* blocked = "not run, since it depends on an operator that cannot be run";
constexpr const char* diverged =
    "the two models took different branches, or looped a different number of times";

// The result of a linear layer, perhaps reshaped, quantized or made logarithmic probabilities.
bool is_logits(const Graph& graph, ValueId output) {
  for (NodeId id = graph.values[output].producer; id != none;
       id = graph.values[graph.nodes[id].operands()[0]].producer) {
    const Node& node = graph.nodes[id];
    if (node.info.metatype == Metatype::Linear) return node.info.fused.empty();
    const bool keeps_last_axis =
        node.info.metatype != Metatype::Reshaping || node.info.canonical == "aten::reshape";
    const bool passes = (node.info.only_moves() && keeps_last_axis) ||
                        node.role == Role::Quantizer || node.info.canonical == "aten::log_softmax";
    if (!passes || node.operands().empty()) break;
  }
  return false;
}

}  // namespace

Follower::Follower(Contender contender, const PreparedModel& reference, Interpreter& leader,
                   std::optional<Interpreter> own)
    : contender_(std::move(contender)),
      models_{&reference, contender_.model},
      leader_(leader),
      surgeon_(models_, *contender_.matching),
      plan_(surgeon_.plan(contender_.intervention)),
      probe_of_(graph(Reference).values.size(), none),
      awaited_(graph(Candidate).values.size(), none) {
  if (own) surgeon_.apply(plan_, runner_.emplace(graph(Candidate), std::move(*own)), leader);
  add_probes();
  if (!runner_) return;
  const std::size_t pairs = contender_.matching->pairs.size();
  locals_.resize(pairs + contender_.sections.size());
  for (std::size_t at = contender_.local ? 0 : pairs; at < locals_.size(); ++at) {
    add_local(at < pairs ? std::vector{at} : contender_.sections[at - pairs], locals_[at]);
  }
  if (contender_.quantizers) add_quantizer_gauges();
}

std::optional<Interpreter> Follower::fork() {
  return runner_ ? std::optional(interpreter().fork()) : std::nullopt;
}

void Follower::add_probes() {
  const auto runs = [&](ValueId ours, ValueId theirs) {
    return leader_.can_produce(ours) && interpreter().can_produce(theirs);
  };
  for (const SubgraphPair& pair : contender_.matching->pairs) {
    for (const auto& [ours, theirs] : pair.results) {
      probes_.emplace_back().value = theirs;
      if (runs(ours, theirs)) {
        probe_of_[ours] = awaited_[theirs] = probes_.size() - 1;
      } else {
        probes_.back().gauge.spoil(blocked);
      }
    }
  }
  const std::vector<ValueId>& ours = graph(Reference).outputs;
  const std::vector<ValueId>& theirs = graph(Candidate).outputs;
  for (std::size_t at = 0; at < std::max(ours.size(), theirs.size()); ++at) {
    Gauge& gauge = outputs_.emplace_back(at < ours.size() && is_logits(graph(Reference), ours[at])
                                             ? Gauge::Detail::Logits
                                             : Gauge::Detail::Histograms);
    if (ours.size() != theirs.size()) {
      gauge.spoil("the models return different numbers of tensors");
    } else if (!runs(ours[at], theirs[at])) {
      gauge.spoil(blocked);
    }
  }
}

// The last of the pairs gives the result.
void Follower::add_local(const std::vector<std::size_t>& pairs, Local& local) {
  const SubgraphPair& last = contender_.matching->pairs[pairs.back()];
  // What is supposed to be in float reads other inputs than the shadow would.
  if (contender_.intervention.float_pairs.contains(pairs.front())) return;
  if (last.results.empty() || probe_of_[last.results[0][Reference]] == none) return;
  std::vector<Shadow::Entry> entries;
  for (const std::size_t index : pairs) {
    const SubgraphPair& pair = contender_.matching->pairs[index];
    if (pairs.size() == 1 && !pair.entries) return;
    if (!pair.entries) continue;
    for (const Shadow::Entry& entry : *pair.entries) {
      const NodeId producer = graph(Candidate).values[entry.candidate].producer;
      const bool is_inside =
          producer != none && std::ranges::binary_search(pairs, surgeon_.pair_of(producer));
      const bool is_added = pairs.size() > 1 && producer != none &&
                            surgeon_.pair_of(producer) == none &&
                            producer > contender_.matching->pairs[pairs[0]].tails[Candidate];
      if (!is_inside && !is_added) entries.push_back(entry);
    }
  }
  // A model input has no inputs of its own: its local error is its quantizer's.
  if (last.metatype == Metatype::Input) {
    const ValueId input = graph(Candidate).nodes[last.tails[Candidate]].results[0];
    if (last.nodes[Candidate].size() < 2) return;
    entries = {{graph(Reference).nodes[last.tails[Reference]].results[0], input,
                last.nodes[Candidate][1]}};
  }
  local.shadow = Shadow::of(models_[Reference]->model, entries, {last.results[0][Reference]});
  if (!local.shadow || !runner_) return;
  const auto index = static_cast<std::size_t>(&local - locals_.data());
  runner_->watch({Purpose::Local, index}, local.shadow->entries());
  probes_[probe_of_[last.results[0][Reference]]].locals.push_back(index);
}

void Follower::add_quantizer_gauges() {
  const Readers readers = find_readers(graph(Candidate));
  for (const Quantizer& quantizer : contender_.model->quantizers) {
    const std::size_t index = quantizers_.size();
    quantizers_.emplace_back(quantizer, channel_axis_of(graph(Candidate), readers, quantizer));
    const Node& node = graph(Candidate).nodes[quantizer.rounder];
    const std::size_t pair = surgeon_.pair_of(quantizer.rounder);
    if (quantizer.kind == QuantizerKind::Kernel && quantizer.grid && quantizer.input == none &&
        pair != none) {
      locals_[pair].kernel = index;
    }
    if (quantizer.input == none || !runner_) continue;
    std::vector<Shadow::Entry> operands{{none, quantizer.input, quantizer.rounder}};
    for (const char* parameter : {"scale", "zero_point"}) {
      if (quantizer.outputs.empty() && node.operand(parameter) != none) {
        operands.push_back({none, node.operand(parameter), quantizer.rounder});
      }
    }
    runner_->watch({Purpose::Quantizer, index}, operands);
    if (node.info.trait == Trait::Quantizes) quantizers_giving_.emplace(node.results[0], index);
    if (!quantizer.outputs.empty()) quantizers_giving_.emplace(quantizer.outputs[0], index);
  }
}

void Follower::measure_quantizer(std::size_t index, ValueId value, const at::Tensor& tensor) {
  const Quantizer& quantizer = contender_.model->quantizers[index];
  const bool is_levels = quantizer.outputs.empty() || value != quantizer.outputs[0];
  if (is_levels && !quantizer.grid) quantizers_[index].add_levels(tensor);
  if (!runner_ || (is_levels && !quantizer.outputs.empty())) return;
  const std::vector<at::Tensor> operands = runner_->take({Purpose::Quantizer, index}, 3);
  if (!is_levels) {
    quantizers_[index].add(operands[0], tensor);
    return;
  }
  // The model never dequantizes these levels. That is simple with one scale, or one for each row.
  if (!operands[1].defined() || tensor.dim() == 0 || tensor.numel() == 0) return;
  at::Tensor rows = tensor.reshape({-1, tensor.size(-1)}).to(at::kFloat);
  if (operands[1].numel() != 1 && operands[1].numel() != rows.size(0)) return;
  if (operands[2].defined()) rows = rows.sub(operands[2].reshape({-1, 1}));
  quantizers_[index].add(operands[0],
                         rows.mul(operands[1].reshape({-1, 1})).reshape(tensor.sizes()));
}

void Follower::produced(ValueId value, const at::Tensor& tensor) {
  if (awaited_[value] != none) waiting_.emplace(value, tensor);
  for (auto [giving, end] = quantizers_giving_.equal_range(value); giving != end; ++giving) {
    measure_quantizer(giving->second, value, tensor);
  }
}

void Follower::start(const Sample& sample, std::size_t index) {
  sample_ = index;
  waiting_.clear();
  if (!runner_) return;
  const auto overwriting = [this](const at::Tensor& target) {
    for (auto& [value, tensor] : waiting_) {
      if (tensor.has_storage() && tensor.is_alias_of(target)) tensor = tensor.clone();
    }
  };
  runner_->start(
      sample, index,
      {[this](ValueId value, const at::Tensor& tensor) { produced(value, tensor); }, overwriting});
}

void Follower::measure_local(std::size_t index, const at::Tensor& candidate) {
  Local& local = locals_[index];
  if (!runner_ || !local.shadow) return;
  try {
    const at::Tensor shadow =
        local.shadow
            ->run(leader_, runner_->take({Purpose::Local, index}, local.shadow->entries().size()))
            .at(0);
    local.gauge.add(shadow, candidate);
    if (local.kernel != none) quantizers_[local.kernel].add(shadow, candidate);
  } catch (const Error&) {
    local.gauge.spoil("the reference's subgraph does not run on the candidate's inputs");
  }
}

void Follower::meet(ValueId value, const at::Tensor& reference) {
  if (probe_of_[value] == none) return;
  Probe& probe = probes_[probe_of_[value]];
  if (!runner_) {
    probe.gauge.add(reference, reference);
    return;
  }
  while (!waiting_.contains(probe.value) && runner_->step()) {
  }
  if (!waiting_.contains(probe.value)) {
    const bool is_conditional =
        graph(Reference).nodes[graph(Reference).values[value].producer].region != none;
    probe.gauge.spoil(is_conditional ? diverged : "one side gave no tensor");
    for (const std::size_t index : probe.locals) locals_[index].gauge.spoil(diverged);
    return;
  }
  const at::Tensor candidate = waiting_.extract(waiting_.lower_bound(probe.value)).mapped();
  probe.gauge.add(reference, candidate, sample_);
  for (const std::size_t index : probe.locals) measure_local(index, candidate);
}

void Follower::finish(const std::vector<at::Tensor>& reference) {
  const std::vector<at::Tensor> candidate = runner_ ? runner_->finish() : reference;
  for (const auto& [value, tensor] : waiting_) probes_[awaited_[value]].gauge.spoil(diverged);
  for (std::size_t at = 0; at < std::min(reference.size(), candidate.size()); ++at) {
    outputs_[at].add(reference[at], candidate[at], sample_);
  }
}

void Follower::merge(const Follower& other) {
  for (std::size_t at = 0; at < probes_.size(); ++at) {
    probes_[at].gauge.merge(other.probes_[at].gauge);
  }
  for (std::size_t at = 0; at < outputs_.size(); ++at) outputs_[at].merge(other.outputs_[at]);
  for (std::size_t at = 0; at < locals_.size(); ++at) {
    locals_[at].gauge.merge(other.locals_[at].gauge);
  }
}

Figures Follower::figures(const Progress& progress) {
  const std::vector<SubgraphPair>& pairs = contender_.matching->pairs;
  const Sides<Interpreter*> interpreters{&leader_, &interpreter()};
  Figures figures;
  figures.pairs.reserve(pairs.size());
  auto probe = probes_.begin();
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    progress.check();
    PairFigures& entry = figures.pairs.emplace_back(
        plan_.islands.contains(index) ? PairFigures()
                                      : compare_weights(pairs[index], models_, interpreters));
    for (std::size_t at = 0; at < pairs[index].results.size(); ++at) {
      entry.results.push_back((probe++)->gauge.result());
    }
    if (index < locals_.size() && !locals_[index].gauge.is_unused()) {
      entry.local = locals_[index].gauge.result();
    }
  }
  for (std::size_t at = pairs.size(); at < locals_.size(); ++at) {
    if (!locals_[at].shadow) locals_[at].gauge.spoil("it cannot run on its own");
    figures.sections.push_back(locals_[at].gauge.result());
  }
  for (const Gauge& output : outputs_) figures.outputs.push_back(output.result());
  for (std::size_t at = 0; at < quantizers_.size(); ++at) {
    progress.check();
    const Quantizer& quantizer = contender_.model->quantizers[at];
    const std::size_t pair = surgeon_.pair_of(quantizer.rounder);
    const bool is_weight = quantizer.kind == QuantizerKind::Weight && pair != none &&
                           pairs[pair].operators[0][Candidate] == quantizer.rounder;
    figures.quantizers.push_back(
        is_weight ? measure_weight_quantizer(quantizer, pairs[pair], models_, interpreters)
                  : quantizers_[at].result());
  }
  return figures;
}

}  // namespace twinlens
