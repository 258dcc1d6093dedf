// A part of the reference that can run on the candidate's own inputs to that part. Local error and
// keeping a layer in float both need this.
#pragma once

#include <optional>
#include <vector>

#include "core/match/match.h"
#include "core/runtime/interpreter.h"

namespace twinlens {

// The reference's nodes between some input values and some results.
class ReferenceSubgraph {
 public:
  using Entry = SubgraphPair::Entry;
  // Tensors that stand in for some of the reference's constants.
  using Replaced = std::vector<std::pair<ValueId, at::Tensor>>;

  // The nodes that compute `results` from `entries`. Absent if the results also depend on other
  // inputs, or on state, randomness or control flow. The model must outlive the subgraph.
  static std::optional<ReferenceSubgraph> of(const Model& reference,
                                             const std::vector<Entry>& entries,
                                             std::vector<ValueId> results);

  // The entries that the subgraph reads, in the order in which `run` takes them.
  const std::vector<Entry>& entries() const { return entries_; }

  // Computes the results from the candidate's tensors. `reference` must have run as far as this
  // part, which may need the current sample's sizes. Throws Error.
  std::vector<at::Tensor> run(Interpreter& reference, const std::vector<at::Tensor>& inputs,
                              const Replaced& replaced = {}) const;

 private:
  const Model* model_ = nullptr;
  std::vector<Entry> entries_;
  std::vector<NodeId> nodes_;
  std::vector<ValueId> results_;
};

}  // namespace twinlens
