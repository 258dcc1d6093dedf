#include "core/analysis/lockstep.h"

#include <deque>
#include "core/analysis/candidate_run.h"
#include "core/analysis/padding_tracker.h"

namespace twinlens {

struct Lockstep::State {
  const PreparedModel& reference;
  Scoring scoring;
  Progress progress;
  Interpreter reference_run;
  std::deque<CandidateRun> candidates;
  PaddingTracker padding{reference.model};
};

Lockstep::Lockstep(const PreparedModel& reference, const std::vector<CandidateSetup>& setups,
                   const Scoring& scoring, const Progress& progress) {
  const std::size_t share = decoded_weight_budget / (setups.size() + 1);
  state_ = std::make_unique<State>(reference, scoring, progress,
                                   Interpreter(reference.model, progress, share));
  for (const CandidateSetup& setup : setups) {
    state_->candidates.emplace_back(
        setup, reference, state_->reference_run,
        setup.model == &reference
            ? std::nullopt
            : std::optional(Interpreter(setup.model->model, progress, share)));
  }
}

Lockstep::Lockstep(std::unique_ptr<State> state) : state_(std::move(state)) {}
Lockstep::Lockstep(Lockstep&&) noexcept = default;
Lockstep& Lockstep::operator=(Lockstep&&) noexcept = default;
Lockstep::~Lockstep() = default;

Lockstep Lockstep::fork() const {
  auto state = std::make_unique<State>(state_->reference, state_->scoring, state_->progress,
                                       state_->reference_run.fork());
  for (CandidateRun& candidate : state_->candidates) {
    state->candidates.emplace_back(candidate.setup(), state->reference, state->reference_run,
                                   candidate.fork());
  }
  return Lockstep(std::move(state));
}

void Lockstep::run(const std::vector<Sample>& samples, const Examples& examples, std::size_t index,
                   const std::function<void(double)>& advanced) {
  State& state = *state_;
  const Graph& graph = state.reference.graph();
  if (state.scoring.ignore_padding) state.padding.start(samples.at(0));
  const auto produced = [&](ValueId value, const at::Tensor& tensor) {
    const Padding padding = state.padding.follow(value, tensor, state.reference_run);
    for (CandidateRun& candidate : state.candidates) candidate.compare_with(value, tensor, padding);
    advanced(static_cast<double>(graph.values[value].producer) /
             static_cast<double>(graph.nodes.size()));
  };
  state.reference_run.start(samples.at(0), index, {produced});
  for (std::size_t at = 0; at < state.candidates.size(); ++at) {
    state.candidates[at].start(samples.at(at + 1), index);
  }
  const std::vector<at::Tensor> outputs = state.reference_run.finish();
  for (CandidateRun& candidate : state.candidates) {
    candidate.finish(outputs, state.padding, state.scoring,
                     {state.reference.model, samples[0], examples});
  }
}

const TaskSums& Lockstep::task(std::size_t candidate) const {
  return state_->candidates.at(candidate).task();
}

std::vector<CandidateSums> Lockstep::sums() const {
  std::vector<CandidateSums> sums;
  for (const CandidateRun& candidate : state_->candidates) sums.push_back(candidate.sums());
  return sums;
}

void Lockstep::merge(const std::vector<CandidateSums>& other) {
  merge_each(state_->candidates, other);
}

StoredComparison Lockstep::compare_weights(std::size_t candidate) {
  return state_->candidates.at(candidate).compare_weights(state_->progress);
}

Measurements Lockstep::measurements(std::size_t candidate) {
  return state_->candidates.at(candidate).measurements(state_->progress);
}

const Sides<TypesByName>& Lockstep::seen_types(std::size_t candidate) const {
  return state_->candidates.at(candidate).seen_types();
}

}  // namespace twinlens
