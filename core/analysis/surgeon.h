// Turns an intervention into edits of a running candidate.
//
// A quantizer with nodes of its own is simply skipped. Where there is nothing to skip, as inside an
// int8 kernel, the pair becomes an island: the reference's subgraph runs in its place.
#pragma once

#include "core/analysis/runner.h"
#include "core/analysis/shadow.h"
#include "core/report/intervention.h"

namespace twinlens {

class Surgeon {
 public:
  struct Island {
    Shadow shadow;
    std::optional<Grid> rounded;  // To floats.
    std::optional<Grid> packed;   // To a quantized tensor, for the kernel that reads it.
  };

  struct Plan {
    std::map<std::size_t, std::optional<Grid>> skipped;     // By quantizer; perhaps rounded anew.
    std::map<std::size_t, Intervention::Rounding> weights;  // By pair.
    std::map<std::size_t, Island> islands;                  // By pair.
    NodeId first = none;                                    // Up to here the run is as it was.
  };

  Surgeon(const Models& models, const Matching& matching);

  // `none` for a node that is in no pair.
  std::size_t pair_of(NodeId candidate) const { return owner_[candidate]; }
  // Throws Error where it cannot be done.
  Plan plan(const Intervention& intervention) const;
  // The surgeon and its three arguments must outlive the run, and stay where they are.
  void apply(const Plan& plan, Runner& candidate, Interpreter& reference) const;

 private:
  void change_quantizer(Plan& plan, std::size_t index, const Intervention::Rounding& rounding,
                        std::set<ValueId>& unpacked) const;
  Island& add_island(Plan& plan, std::size_t index, bool before_quantizers) const;
  bool feeds_int8_kernel(NodeId kernel, const std::set<std::size_t>& float_pairs) const;
  void follow_unpacked(Plan& plan, std::set<ValueId> unpacked) const;
  at::Tensor replaced_weight(std::size_t index, const Intervention::Rounding& rounding,
                             const Sides<Interpreter*>& interpreters) const;
  const Graph& graph() const { return models_[Candidate]->graph(); }

  Models models_;
  const Matching* matching_;
  std::vector<std::size_t> owner_;
  std::vector<const Quantizer*> kernel_of_;  // By node: the quantizer of its result.
};

}  // namespace twinlens
