#include "core/analysis/reference_gradients.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/zeros.h>
#include <c10/core/GradMode.h>

#include "core/analysis/lockstep.h"
#include "core/analysis/tensor_statistics.h"
#include "core/base/error.h"
#include "core/runtime/tensors.h"

namespace twinlens {

ReferenceGradients::ReferenceGradients(const Model& reference, ScreenGoal goal,
                                       const std::unordered_set<ValueId>& tracked,
                                       const Progress& progress)
    : graph_(&reference.graph),
      goal_(std::move(goal)),
      tracked_(tracked),
      progress_(progress),
      run_(reference, progress, decoded_weight_budget / 2),
      padding_(reference),
      anchor_(at::zeros({}).requires_grad_()),
      generator_(at::detail::createCPUGenerator(0)) {
  run_.track_gradients(tracked, anchor_);
  for (const ValueId output : graph_->outputs) parts_.emplace_back(*graph_, output);
}

std::vector<at::Tensor> ReferenceGradients::forward(const Sample& sample, std::size_t index,
                                                    const Watcher& watch) {
  if (goal_.ignore_padding || goal_.by_divergence) padding_.start(sample);
  const auto produced = [&](ValueId value, const at::Tensor& tensor) {
    const c10::NoGradGuard no_grad;
    padding_.follow(value, tensor, run_);
    for (OutputParts& parts : parts_) parts.observe(value, tensor);
    if (!tracked_.contains(value)) return;
    const Listener listener = watch(value, tensor.detach());
    if (!listener || !tensor.requires_grad()) return;
    tensor.register_hook([this, listener](const at::Tensor& gradient) {
      progress_.check();
      if (gradient.defined()) listener(gradient);
    });
  };
  const c10::AutoGradMode gradients(true);
  run_.start(sample, index, {produced});
  outputs_ = run_.finish();
  const c10::NoGradGuard no_grad;
  for (OutputParts& parts : parts_) parts.locate(run_);
  std::vector<at::Tensor> detached = outputs_;
  for (at::Tensor& output : detached) {
    if (output.defined()) output = output.detach();
  }
  return detached;
}

at::Tensor ReferenceGradients::direction(const at::Tensor& ours, const at::Tensor& theirs) {
  const c10::NoGradGuard no_grad;
  const at::Tensor r = ours.detach().to(at::kFloat);
  if (goal_.probe == Probe::Error) {
    if (!theirs.defined() || theirs.sizes() != ours.sizes()) fail("the outputs differ in shape");
    const at::Tensor c = dense_values(theirs).to(at::kFloat);
    return (goal_.by_divergence ? c.softmax(-1).sub_(r.softmax(-1)) : c.sub(r))
        .nan_to_num_(0, 0, 0);
  }
  if (!goal_.by_divergence) return at::empty_like(r).bernoulli_(0.5, generator_).mul_(2).sub_(1);
  // The gradient of the log-probability of a class that is drawn from the reference's own output.
  const at::Tensor chances = r.softmax(-1).nan_to_num_().reshape({-1, r.size(-1)});
  const at::Tensor draw = chances.new_empty({chances.size(0), 1}).uniform_(0, 1, generator_);
  const at::Tensor drawn = chances.cumsum(1).lt(draw).sum(1).clamp_max_(r.size(-1) - 1);
  return chances.scatter_(1, drawn.unsqueeze(1), -1, "add").reshape(r.sizes());
}

double ReferenceGradients::backward(const std::vector<at::Tensor>& candidate) {
  const std::vector<at::Tensor> outputs = std::exchange(outputs_, {});
  const c10::AutoGradMode gradients(true);
  const QuietScope quiet;
  at::Tensor loss = anchor_;
  double noise = 0;
  for (const auto& [place, weight] : goal_.places) {
    at::Tensor ours = outputs.at(place.output);
    if (!ours.defined() || !ours.requires_grad()) fail("an output has no gradient");
    at::Tensor theirs = place.output < candidate.size() ? candidate[place.output] : at::Tensor();
    at::Tensor probe = direction(ours, theirs);
    if (const at::Tensor padded = padding_.of(graph_->outputs[place.output]).where;
        padded.defined()) {
      probe.masked_fill_(padded, 0);
    }
    if (const std::size_t part = place.part.value_or(none); part != none) {
      for (at::Tensor* tensor : {&ours, &theirs, &probe}) {
        *tensor = parts_[place.output].piece(*tensor, part);
      }
      if (!ours.defined()) continue;
    }
    probe.mul_(goal_.probe == Probe::Error ? weight : std::sqrt(weight));
    if (goal_.probe == Probe::Error) {
      noise += dense_values(theirs).sub(ours.detach()).mul(probe).nansum().item().toDouble();
    }
    loss = loss.add(ours.mul(probe).sum());
  }
  try {
    loss.backward();
  } catch (const c10::Error& problem) {
    fail("{}", problem.what_without_backtrace());
  }
  return noise;
}

void SquaredEffects::add(const at::Tensor& product) {
  if (product.numel() == 0) return;
  const at::Tensor rows = product.dim() < 2 ? product.reshape({1, -1}) : product;
  // A picture's errors act together all over it.
  const at::Tensor tokens = (rows.dim() == 3 ? rows.sum(-1) : rows.flatten(1).sum(1, true))
                                .to(at::kDouble)
                                .nan_to_num_(0, 0, 0);
  by_token += tokens.square().sum().item().toDouble();
  by_example += tokens.sum(1).square().sum().item().toDouble();
  examples += static_cast<double>(rows.size(0));
}

double SquaredEffects::noise() const {
  constexpr double examples_for_half = 16;
  return std::lerp(by_token, by_example, examples / (examples + examples_for_half));
}

}  // namespace twinlens
