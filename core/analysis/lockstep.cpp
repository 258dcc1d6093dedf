#include "core/analysis/lockstep.h"

#include <deque>
#include "core/analysis/follower.h"

namespace twinlens {

struct Lockstep::State {
  const PreparedModel& reference;
  Progress progress;
  Interpreter leader;
  std::deque<Follower> followers;
};

Lockstep::Lockstep(const PreparedModel& reference, const std::vector<Contender>& contenders,
                   const Progress& progress) {
  const std::size_t share = decoded_weight_budget / (contenders.size() + 1);
  state_ =
      std::make_unique<State>(reference, progress, Interpreter(reference.model, progress, share));
  for (const Contender& contender : contenders) {
    state_->followers.emplace_back(
        contender, reference, state_->leader,
        contender.model == &reference
            ? std::nullopt
            : std::optional(Interpreter(contender.model->model, progress, share)));
  }
}

Lockstep::Lockstep(std::unique_ptr<State> state) : state_(std::move(state)) {}
Lockstep::Lockstep(Lockstep&&) noexcept = default;
Lockstep& Lockstep::operator=(Lockstep&&) noexcept = default;
Lockstep::~Lockstep() = default;

Lockstep Lockstep::twin() const {
  auto state = std::make_unique<State>(state_->reference, state_->progress, state_->leader.fork());
  for (Follower& follower : state_->followers) {
    state->followers.emplace_back(follower.contender(), state->reference, state->leader,
                                  follower.fork());
  }
  return Lockstep(std::move(state));
}

void Lockstep::run(const std::vector<Sample>& samples, std::size_t index,
                   const std::function<void(double)>& advanced) {
  const Graph& graph = state_->reference.graph();
  state_->leader.start(samples.at(0), index, {[&](ValueId value, const at::Tensor& tensor) {
                         for (Follower& follower : state_->followers) follower.meet(value, tensor);
                         advanced(static_cast<double>(graph.values[value].producer) /
                                  static_cast<double>(graph.nodes.size()));
                       }});
  for (std::size_t at = 0; at < state_->followers.size(); ++at) {
    state_->followers[at].start(samples.at(at + 1), index);
  }
  const std::vector<at::Tensor> outputs = state_->leader.finish();
  for (Follower& follower : state_->followers) follower.finish(outputs);
}

void Lockstep::merge(const Lockstep& twin) {
  for (std::size_t at = 0; at < state_->followers.size(); ++at) {
    state_->followers[at].merge(twin.state_->followers[at]);
  }
}

Figures Lockstep::figures(std::size_t contender) {
  return state_->followers.at(contender).figures(state_->progress);
}

}  // namespace twinlens
