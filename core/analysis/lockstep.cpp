#include "core/analysis/lockstep.h"

#include <algorithm>
#include <unordered_map>

#include "core/analysis/gauge.h"
#include "core/analysis/weight_figures.h"
#include "core/runtime/interpreter.h"

namespace twinlens {
namespace {

constexpr std::size_t decoded_weight_budget = std::size_t{512} << 20U;
constexpr const char* blocked = "not run, since it depends on an operator that cannot be run";

// One candidate, kept just as far along as the reference.
class Follower {
 public:
  Follower(const Contender& contender, const PreparedModel& reference, const Interpreter& leader,
           const Progress& progress, std::size_t cache_bytes)
      : contender_(contender),
        probe_of_(reference.graph().values.size(), none),
        is_probed_(contender.model->graph().values.size()),
        outputs_(
            std::max(reference.graph().outputs.size(), contender.model->graph().outputs.size())) {
    if (contender.model != &reference) {
      own_ = std::make_unique<Interpreter>(contender.model->model, progress, cache_bytes);
    }
    const auto runs = [&](ValueId ours, ValueId theirs) {
      return leader.can_produce(ours) && (own_ ? *own_ : leader).can_produce(theirs);
    };
    for (const SubgraphPair& pair : contender.matching->pairs) {
      for (const auto& [ours, theirs] : pair.results) {
        probes_.push_back({theirs});
        if (runs(ours, theirs)) {
          probe_of_[ours] = probes_.size() - 1;
          is_probed_[theirs] = true;
        } else {
          probes_.back().gauge.spoil(blocked);
        }
      }
    }
    const Sides<const std::vector<ValueId>*> outputs{&reference.graph().outputs,
                                                     &contender.model->graph().outputs};
    for (std::size_t at = 0; at < outputs_.size(); ++at) {
      if (outputs[Reference]->size() != outputs[Candidate]->size()) {
        outputs_[at].spoil("the models return different numbers of tensors");
      } else if (!runs((*outputs[Reference])[at], (*outputs[Candidate])[at])) {
        outputs_[at].spoil(blocked);
      }
    }
  }

  void start(const Sample& sample) {
    waiting_.clear();
    if (!own_) return;
    const auto produced = [this](ValueId value, const at::Tensor& tensor) {
      if (is_probed_[value]) waiting_[value] = tensor;
    };
    const auto overwriting = [this](const at::Tensor& target) {
      for (auto& [value, tensor] : waiting_) {
        if (tensor.has_storage() && tensor.is_alias_of(target)) tensor = tensor.clone();
      }
    };
    own_->start(sample, {produced, overwriting});
  }

  // The reference has just produced this, and waits: so its tensor never needs a copy.
  void meet(ValueId value, const at::Tensor& reference) {
    if (probe_of_[value] == none) return;
    Probe& probe = probes_[probe_of_[value]];
    if (!own_) {
      probe.gauge.add(reference, reference);
      return;
    }
    while (!waiting_.contains(probe.value) && own_->step()) {
    }
    const auto entry = waiting_.extract(probe.value);
    probe.gauge.add(reference, entry ? entry.mapped() : at::Tensor());
  }

  void finish(const std::vector<at::Tensor>& reference) {
    while (own_ && own_->step()) {
    }
    const std::vector<at::Tensor> candidate = own_ ? own_->outputs() : reference;
    for (std::size_t at = 0; at < std::min(reference.size(), candidate.size()); ++at) {
      outputs_[at].add(reference[at], candidate[at]);
    }
  }

  Figures figures(const PreparedModel& reference, Interpreter& leader, const Progress& progress) {
    Figures figures;
    auto probe = probes_.begin();
    for (const SubgraphPair& pair : contender_.matching->pairs) {
      progress.check();
      PairFigures& entry = figures.pairs.emplace_back(compare_weights(
          pair, {&reference, contender_.model}, {&leader, own_ ? &*own_ : &leader}));
      for (std::size_t at = 0; at < pair.results.size(); ++at) {
        entry.results.push_back((probe++)->gauge.result());
      }
    }
    for (const Gauge& output : outputs_) figures.outputs.push_back(output.result());
    return figures;
  }

 private:
  struct Probe {
    ValueId value;
    Gauge gauge;
  };

  Contender contender_;
  std::unique_ptr<Interpreter> own_;
  std::vector<Probe> probes_;
  std::vector<std::size_t> probe_of_;  // By the reference's value.
  std::vector<bool> is_probed_;        // By the candidate's value.
  std::vector<Gauge> outputs_;
  std::unordered_map<ValueId, at::Tensor> waiting_;  // Produced before the reference's counterpart.
};

}  // namespace

struct Lockstep::State {
  const PreparedModel& reference;
  Progress progress;
  Interpreter leader;
  std::vector<Follower> followers;
};

Lockstep::Lockstep(const PreparedModel& reference, const std::vector<Contender>& contenders,
                   const Progress& progress) {
  const std::size_t share = decoded_weight_budget / (contenders.size() + 1);
  state_ =
      std::make_unique<State>(reference, progress, Interpreter(reference.model, progress, share));
  state_->followers.reserve(contenders.size());
  for (const Contender& contender : contenders) {
    state_->followers.emplace_back(contender, reference, state_->leader, progress, share);
  }
}

Lockstep::~Lockstep() = default;

void Lockstep::run(const std::vector<Sample>& samples,
                   const std::function<void(double)>& advanced) {
  const Graph& graph = state_->reference.graph();
  state_->leader.start(samples.at(0), {[&](ValueId value, const at::Tensor& tensor) {
                         for (Follower& follower : state_->followers) follower.meet(value, tensor);
                         advanced(static_cast<double>(graph.values[value].producer) /
                                  static_cast<double>(graph.nodes.size()));
                       }});
  for (std::size_t at = 0; at < state_->followers.size(); ++at) {
    state_->followers[at].start(samples.at(at + 1));
  }
  while (state_->leader.step()) {
  }
  const std::vector<at::Tensor> outputs = state_->leader.outputs();
  for (Follower& follower : state_->followers) follower.finish(outputs);
}

Figures Lockstep::figures(std::size_t contender) {
  return state_->followers.at(contender).figures(state_->reference, state_->leader,
                                                 state_->progress);
}

std::vector<NodeId> unrunnable_nodes(const PreparedModel& model) {
  return Interpreter(model.model, {}, 0).unrunnable();
}

}  // namespace twinlens
