#include "core/analysis/candidate_run.h"

#include <algorithm>
#include "core/analysis/constant_comparison.h"
#include "core/analysis/weight_comparison.h"
#include "core/analysis/weight_replacement.h"
#include "core/base/error.h"
#include "core/graph/onnx_call.h"
#include "core/runtime/onnx_kernels.h"

namespace twinlens {
namespace {

using Purpose = WatchedRun::Purpose;

using Reason = Problem::Reason;

}  // namespace

CandidateRun::CandidateRun(CandidateSetup setup, const PreparedModel& reference,
                           Interpreter& reference_run, std::optional<Interpreter> own)
    : setup_(std::move(setup)),
      models_{&reference, setup_.model},
      reference_(reference_run),
      editor_(models_, *setup_.matching),
      replacements_(editor_.replacements_for(setup_.changes)),
      is_shown_(setup_.device != nullptr ? shown_values(graph(Candidate), *setup_.device)
                                         : std::vector(graph(Candidate).values.size(), true)),
      compared_at_(graph(Reference).values.size(), none),
      awaited_(graph(Candidate).values.size(), none) {
  if (own) {
    editor_.apply(replacements_, run_.emplace(graph(Candidate), std::move(*own)), reference_run);
  }
  add_compared_values();
  if (!run_) return;
  const std::size_t pairs = setup_.matching->pairs.size();
  locals_.resize(pairs + setup_.modules.size());
  for (std::size_t at = setup_.local ? 0 : pairs; at < locals_.size(); ++at) {
    add_local(at < pairs ? std::vector{at} : setup_.modules[at - pairs].pairs, locals_[at]);
  }
  if (setup_.quantizers) add_quantizer_statistics();
}

std::optional<Interpreter> CandidateRun::fork() {
  return run_ ? std::optional(interpreter().fork()) : std::nullopt;
}

void CandidateRun::add_compared_values() {
  const auto runs = [&](ValueId ours, ValueId theirs) {
    return reference_.can_produce(ours) && interpreter().can_produce(theirs);
  };
  for (const SubgraphPair& pair : setup_.matching->pairs) {
    for (const auto& [ours, theirs] : pair.results) {
      compared_.emplace_back().value = theirs;
      if (dtype_of(graph(Reference).values[ours]) != DType::Unknown &&
          is_cast_from_float(graph(Reference), ours)) {
        compared_.back().statistics.treat_as_quantities();
      }
      if (!is_shown_[theirs]) {
        compared_.back().statistics.mark_unmeasurable(Reason::NotRecorded);
      } else if (runs(ours, theirs)) {
        compared_at_[ours] = awaited_[theirs] = compared_.size() - 1;
      } else {
        compared_.back().statistics.mark_unmeasurable(Reason::Unrunnable);
      }
    }
  }
  const std::vector<ValueId>& ours = graph(Reference).outputs;
  const std::vector<ValueId>& theirs = graph(Candidate).outputs;
  for (std::size_t at = 0; at < std::max(ours.size(), theirs.size()); ++at) {
    OutputStatistics& statistics = outputs_.emplace_back(models_, at, true);
    if (at < std::min(ours.size(), theirs.size()) && !runs(ours[at], theirs[at])) {
      statistics.mark_unmeasurable(Reason::Unrunnable);
    }
    if (at < theirs.size() && !is_shown_[theirs[at]]) {
      statistics.mark_unmeasurable(Reason::NotRecorded);
    }
  }
}

// Prepares to measure the error that these pairs make together. The last one gives the result.
void CandidateRun::add_local(const std::vector<std::size_t>& pairs, LocalError& local) {
  const SubgraphPair& last = setup_.matching->pairs[pairs.back()];
  // A pair that is kept in float skips the rounding of its inputs, which the local error includes.
  if (setup_.changes.float_pairs.contains(pairs.front())) return;
  if (last.results.empty() || compared_at_[last.results[0][Reference]] == none) return;
  std::vector<ReferenceSubgraph::Entry> entries;
  for (const std::size_t index : pairs) {
    const SubgraphPair& pair = setup_.matching->pairs[index];
    if (pairs.size() == 1 && !pair.entries) return;
    if (!pair.entries) continue;
    for (const ReferenceSubgraph::Entry& entry : *pair.entries) {
      const NodeId producer = graph(Candidate).values[entry.candidate].producer;
      const bool is_inside =
          producer != none && std::ranges::binary_search(pairs, editor_.pair_of(producer));
      const bool is_added = pairs.size() > 1 && producer != none &&
                            editor_.pair_of(producer) == none &&
                            producer > setup_.matching->pairs[pairs[0]].last_operators[Candidate];
      if (!is_inside && !is_added) entries.push_back(entry);
    }
  }
  // A model input has no inputs of its own: its local error is its quantizer's.
  if (last.metatype == Metatype::Input) {
    const ValueId input = graph(Candidate).nodes[last.last_operators[Candidate]].results[0];
    if (last.nodes[Candidate].size() < 2) return;
    entries = {{graph(Reference).nodes[last.last_operators[Reference]].results[0], input,
                last.nodes[Candidate][1]}};
  }
  local.subgraph =
      ReferenceSubgraph::of(models_[Reference]->model, entries, {last.results[0][Reference]});
  if (!local.subgraph || !run_) return;
  const auto index = static_cast<std::size_t>(&local - locals_.data());
  run_->watch({Purpose::Local, index}, local.subgraph->entries());
  compared_[compared_at_[last.results[0][Reference]]].locals.push_back(index);
}

void CandidateRun::add_quantizer_statistics() {
  const Readers readers = find_readers(graph(Candidate));
  for (const Quantizer& quantizer : setup_.model->quantizers) {
    const std::size_t index = quantizers_.size();
    quantizers_.emplace_back(quantizer, channel_axis_of(graph(Candidate), readers, quantizer));
    const std::size_t pair = editor_.pair_of(quantizer.rounding_node);
    if (const Node& node = graph(Candidate).nodes[quantizer.rounding_node];
        quantizer.kind == QuantizerKind::Kernel && has_float_form(node)) {
      quantizers_giving_.emplace(node.results[0], index);
    } else if (quantizer.kind == QuantizerKind::Kernel && quantizer.grid &&
               quantizer.input == none && pair != none) {
      locals_[pair].kernel = index;
    }
    if (quantizer.input == none || !run_) continue;
    std::vector<ReferenceSubgraph::Entry> operands{{none, quantizer.input, quantizer.input_reader}};
    for (const Quantizer::Operand& parameter : {quantizer.scale, quantizer.zero_point}) {
      if (!quantizer.outputs.empty() || parameter.value == none) break;
      operands.push_back({none, parameter.value, parameter.reader});
    }
    run_->watch({Purpose::Quantizer, index}, operands);
    if (quantizer.rounded != none) quantizers_giving_.emplace(quantizer.rounded, index);
    if (!quantizer.outputs.empty()) quantizers_giving_.emplace(quantizer.outputs[0], index);
  }
}

void CandidateRun::measure_quantizer(std::size_t index, ValueId value, const at::Tensor& tensor) {
  const Quantizer& quantizer = setup_.model->quantizers[index];
  if (const Node& node = graph(Candidate).nodes[quantizer.rounding_node]; has_float_form(node)) {
    // The operator has just run, so its operands are still there.
    const TensorLookup lookup = [&](ValueId id) { return interpreter().tensor(id); };
    const at::Tensor input =
        quantizer.is_dynamic ? lookup(node.operands().at(0)) : run_float_form(node, lookup).at(0);
    quantizers_[index].add(editor_.activated(quantizer, input),
                           quantizer.is_dynamic ? dynamically_rounded(input) : tensor);
    return;
  }
  const bool is_levels = quantizer.outputs.empty() || value != quantizer.outputs[0];
  if (is_levels && !quantizer.grid) quantizers_[index].add_levels(tensor);
  if (!run_ || (is_levels && !quantizer.outputs.empty())) return;
  const std::vector<at::Tensor> operands = run_->take({Purpose::Quantizer, index}, 3);
  const at::Tensor output = is_levels ? dequantized_rows(tensor, operands[1], operands[2]) : tensor;
  if (operands[0].defined() && output.defined() && output.numel() == operands[0].numel()) {
    quantizers_[index].add(editor_.activated(quantizer, operands[0]),
                           output.reshape(operands[0].sizes()));
  }
}

void CandidateRun::produced(ValueId value, const at::Tensor& tensor) {
  record_type(seen_types_[Candidate], graph(Candidate).values[value], tensor);
  if (awaited_[value] != none) waiting_.emplace(value, tensor);
  for (auto [giving, end] = quantizers_giving_.equal_range(value); giving != end; ++giving) {
    measure_quantizer(giving->second, value, tensor);
  }
}

void CandidateRun::start(const Sample& sample, std::size_t index) {
  sample_ = index;
  waiting_.clear();
  if (!run_) return;
  const auto overwriting = [this](const at::Tensor& target) {
    for (auto& [value, tensor] : waiting_) {
      if (tensor.has_storage() && tensor.is_alias_of(target)) tensor = tensor.clone();
    }
  };
  run_->start(
      sample, index,
      {[this](ValueId value, const at::Tensor& tensor) { produced(value, tensor); }, overwriting,
       setup_.device != nullptr ? setup_.device->run(sample, index) : nullptr});
}

void CandidateRun::measure_local(std::size_t index, const at::Tensor& candidate,
                                 const Padding& padding) {
  LocalError& local = locals_[index];
  if (!run_ || !local.subgraph) return;
  try {
    const std::vector<at::Tensor> inputs =
        run_->take({Purpose::Local, index}, local.subgraph->entries().size());
    const at::Tensor expected = local.subgraph->run(reference_, inputs).at(0);
    local.statistics.add(expected, candidate, none, padding);
    if (local.kernel == none) return;
    if (!local.kernel_weight) {
      local.kernel_weight = weight_for_reference(setup_.matching->pairs[index], models_,
                                                 {&reference_, &interpreter()}, std::nullopt);
    }
    quantizers_[local.kernel].add(
        local.kernel_weight->empty()
            ? expected
            : local.subgraph->run(reference_, inputs, *local.kernel_weight).at(0),
        candidate);
  } catch (const Error&) {
    local.statistics.mark_unmeasurable(Reason::ReferenceFails);
  }
}

void CandidateRun::compare_with(ValueId value, const at::Tensor& reference,
                                const Padding& padding) {
  record_type(seen_types_[Reference], graph(Reference).values[value], reference);
  for (OutputStatistics& output : outputs_) output.observe(value, reference);
  if (compared_at_[value] == none) return;
  ComparedValue& compared = compared_[compared_at_[value]];
  if (!run_) {
    compared.statistics.add(reference, reference, none, padding);
    return;
  }
  while (!waiting_.contains(compared.value) && run_->step()) {
  }
  if (!waiting_.contains(compared.value)) {
    const bool is_conditional =
        graph(Reference).nodes[graph(Reference).values[value].producer].region != none;
    compared.statistics.mark_unmeasurable(is_conditional ? Reason::ControlFlowDiffers
                                                         : Reason::NoTensor);
    for (const std::size_t index : compared.locals) {
      locals_[index].statistics.mark_unmeasurable(Reason::ControlFlowDiffers);
    }
    return;
  }
  const at::Tensor candidate = waiting_.extract(waiting_.lower_bound(compared.value)).mapped();
  compared.statistics.add(reference, candidate, sample_, padding);
  for (const std::size_t index : compared.locals) measure_local(index, candidate, padding);
}

void CandidateRun::finish(const std::vector<at::Tensor>& reference, const PaddingTracker& padding,
                          const Scoring& scoring, const ScoredSample& sample) {
  std::vector<at::Tensor> candidate = run_ ? run_->finish() : reference;
  for (std::size_t at = 0; at < candidate.size(); ++at) {
    if (!is_shown_[graph(Candidate).outputs[at]]) candidate[at].reset();
  }
  for (const auto& [value, tensor] : waiting_) {
    compared_[awaited_[value]].statistics.mark_unmeasurable(Reason::ControlFlowDiffers);
  }
  std::vector<std::optional<ScoredLogits>> logits;
  for (std::size_t at = 0; at < std::min(reference.size(), candidate.size()); ++at) {
    outputs_[at].locate(reference_);
    logits.push_back(outputs_[at].add(reference[at], candidate[at],
                                      padding.of(graph(Reference).outputs[at]), sample_));
  }
  if (run_) task_.merge(score_sample(scoring, sample, {reference, candidate}, logits));
}

CandidateSums CandidateRun::sums() const {
  CandidateSums sums{.task = task_, .seen_types = seen_types_};
  for (const ComparedValue& compared : compared_) {
    sums.results.push_back(compared.statistics.sums());
  }
  for (const LocalError& local : locals_) sums.locals.push_back(local.statistics.sums());
  for (const OutputStatistics& output : outputs_) sums.outputs.push_back(output.sums());
  for (const QuantizerStatistics& each : quantizers_) sums.quantizers.push_back(each.sums());
  return sums;
}

void CandidateRun::merge(const CandidateSums& other) {
  task_.merge(other.task);
  for (const Side side : both_sides) merge_types(seen_types_[side], other.seen_types[side]);
  merge_each(compared_, other.results, &ComparedValue::statistics);
  merge_each(locals_, other.locals, &LocalError::statistics);
  merge_each(outputs_, other.outputs);
  merge_each(quantizers_, other.quantizers);
}

StoredComparison CandidateRun::compare_weights(const Progress& progress) {
  const std::vector<SubgraphPair>& pairs = setup_.matching->pairs;
  std::vector<WeightComparison> weights(pairs.size());
  for (std::size_t at = 0; at < pairs.size(); ++at) {
    progress.check();
    if (replacements_.substitutes.contains(at)) continue;
    weights[at] = twinlens::compare_weights(pairs[at], models_, {&reference_, &interpreter()});
  }
  return {std::move(weights), differing_outputs(models_, {&reference_, &interpreter()})};
}

QuantizerFigures CandidateRun::quantizer_figures(std::size_t index) {
  const Quantizer& quantizer = setup_.model->quantizers[index];
  const std::size_t pair = editor_.pair_of(quantizer.rounding_node);
  const auto is_compared = [&](const SubgraphPair& own) {
    return own.operators[0][Candidate] == quantizer.rounding_node ||
           (quantizer.kind == QuantizerKind::Weight &&
            std::ranges::count(own.joined_layers[Candidate], quantizer.rounding_node) > 0);
  };
  if (!is_stored(quantizer.kind) || pair == none || !is_compared(setup_.matching->pairs[pair])) {
    return quantizers_[index].result();
  }
  return measure_weight_quantizer(quantizer, setup_.matching->pairs[pair], models_,
                                  {&reference_, &interpreter()});
}

Measurements CandidateRun::measurements(const Progress& progress) {
  const std::vector<SubgraphPair>& pairs = setup_.matching->pairs;
  Measurements result{.pairs = std::vector<PairMeasurements>(pairs.size())};
  auto compared = compared_.begin();
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    progress.check();
    for (std::size_t at = 0; at < pairs[index].results.size(); ++at) {
      result.pairs[index].results.push_back((compared++)->statistics.result());
    }
    if (index < locals_.size() && !locals_[index].statistics.is_unused()) {
      result.pairs[index].local = locals_[index].statistics.result();
    }
  }
  for (std::size_t at = pairs.size(); at < locals_.size(); ++at) {
    if (!locals_[at].subgraph) locals_[at].statistics.mark_unmeasurable(Reason::NotSelfContained);
    result.modules.push_back(
        {setup_.modules[at - pairs.size()].path, locals_[at].statistics.result()});
  }
  for (const OutputStatistics& output : outputs_) result.outputs.push_back(output.result());
  for (std::size_t at = 0; at < quantizers_.size(); ++at) {
    progress.check();
    result.quantizers.push_back(quantizer_figures(at));
  }
  result.metrics = metrics_of(task_);
  result.answers = answers_of(task_);
  return result;
}

}  // namespace twinlens
