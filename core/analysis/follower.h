// One candidate, kept just as far along as the reference, and its gauges.
#pragma once

#include "core/analysis/lockstep.h"
#include "core/analysis/quantizer_gauge.h"
#include "core/analysis/surgeon.h"

namespace twinlens {

class Follower {
 public:
  // With no interpreter of its own, it measures the leader against itself.
  Follower(Contender contender, const PreparedModel& reference, Interpreter& leader,
           std::optional<Interpreter> own);
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;
  ~Follower() = default;

  const Contender& contender() const { return contender_; }
  std::optional<Interpreter> fork();

  void start(const Sample& sample, std::size_t index);
  // The reference has just produced this, and waits: so its tensor never needs a copy.
  void meet(ValueId value, const at::Tensor& reference);
  void finish(const std::vector<at::Tensor>& reference);
  void merge(const Follower& other);
  Figures figures(const Progress& progress);

 private:
  struct Probe {
    ValueId value = none;  // The candidate's.
    Gauge gauge;
    std::vector<std::size_t> locals;
  };
  struct Local {
    std::optional<Shadow> shadow;
    Gauge gauge{Gauge::Detail::Figures};
    std::size_t kernel = none;  // The quantizer whose input only the shadow can stand for.
  };

  void add_probes();
  void add_local(const std::vector<std::size_t>& pairs, Local& local);
  void add_quantizer_gauges();
  void produced(ValueId value, const at::Tensor& tensor);
  void measure_quantizer(std::size_t index, ValueId value, const at::Tensor& tensor);
  void measure_local(std::size_t index, const at::Tensor& candidate);
  Interpreter& interpreter() { return runner_ ? runner_->interpreter() : leader_; }
  const Graph& graph(Side side) const { return models_[side]->graph(); }

  Contender contender_;
  Models models_;
  Interpreter& leader_;
  std::optional<Runner> runner_;
  Surgeon surgeon_;
  Surgeon::Plan plan_;
  std::size_t sample_ = 0;

  std::vector<Probe> probes_;
  std::vector<std::size_t> probe_of_;  // By the reference's value.
  std::vector<std::size_t> awaited_;   // The same, by the candidate's.
  std::vector<Gauge> outputs_;
  std::vector<Local> locals_;  // For each pair, then for each section.
  std::vector<QuantizerGauge> quantizers_;
  std::unordered_multimap<ValueId, std::size_t> quantizers_giving_;
  // Produced before the reference's counterpart. A loop produces a value once in each round.
  std::multimap<ValueId, at::Tensor> waiting_;
};

}  // namespace twinlens
