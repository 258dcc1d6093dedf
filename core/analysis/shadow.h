// A part of the reference, run on the candidate's own inputs to that part.
#pragma once

#include <optional>
#include <vector>
#include "core/match/match.h"
#include "core/runtime/interpreter.h"

namespace twinlens {

class Shadow {
 public:
  using Entry = SubgraphPair::Entry;

  // Absent where `results` depend on more than the entries, or on state, chance or control flow.
  static std::optional<Shadow> of(const Model& reference, const std::vector<Entry>& entries,
                                  std::vector<ValueId> results);

  // Those that it needs.
  const std::vector<Entry>& entries() const { return entries_; }
  // `reference` must have run as far as this part, which may need its sizes. Throws Error.
  std::vector<at::Tensor> run(Interpreter& reference, const std::vector<at::Tensor>& inputs) const;

 private:
  const Model* model_ = nullptr;
  std::vector<Entry> entries_;
  std::vector<NodeId> nodes_;
  std::vector<ValueId> results_;
};

}  // namespace twinlens
