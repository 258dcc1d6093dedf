#include "core/analysis/lockstep.h"

#include <deque>
#include "core/analysis/candidate_run.h"

namespace twinlens {

struct Lockstep::State {
  const PreparedModel& reference;
  Progress progress;
  Interpreter reference_run;
  std::deque<CandidateRun> candidates;
};

Lockstep::Lockstep(const PreparedModel& reference, const std::vector<CandidateSetup>& setups,
                   const Progress& progress) {
  const std::size_t share = decoded_weight_budget / (setups.size() + 1);
  state_ =
      std::make_unique<State>(reference, progress, Interpreter(reference.model, progress, share));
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
  auto state =
      std::make_unique<State>(state_->reference, state_->progress, state_->reference_run.fork());
  for (CandidateRun& candidate : state_->candidates) {
    state->candidates.emplace_back(candidate.setup(), state->reference, state->reference_run,
                                   candidate.fork());
  }
  return Lockstep(std::move(state));
}

void Lockstep::run(const std::vector<Sample>& samples, std::size_t index,
                   const std::function<void(double)>& advanced) {
  const Graph& graph = state_->reference.graph();
  state_->reference_run.start(samples.at(0), index, {[&](ValueId value, const at::Tensor& tensor) {
                                for (CandidateRun& candidate : state_->candidates) {
                                  candidate.compare_with(value, tensor);
                                }
                                advanced(static_cast<double>(graph.values[value].producer) /
                                         static_cast<double>(graph.nodes.size()));
                              }});
  for (std::size_t at = 0; at < state_->candidates.size(); ++at) {
    state_->candidates[at].start(samples.at(at + 1), index);
  }
  const std::vector<at::Tensor> outputs = state_->reference_run.finish();
  for (CandidateRun& candidate : state_->candidates) candidate.finish(outputs);
}

void Lockstep::merge(const Lockstep& other) {
  for (std::size_t at = 0; at < state_->candidates.size(); ++at) {
    state_->candidates[at].merge(other.state_->candidates[at]);
  }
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
