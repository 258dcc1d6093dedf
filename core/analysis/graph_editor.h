// Applies changes to a candidate as it runs. Every what-if, sweep and recipe goes through here.
//
// A quantizer with nodes of its own is simply skipped. Where there is nothing to skip, as inside an
// int8 kernel, the pair gets a substitute: the reference's subgraph runs in its place.
#pragma once

#include "core/analysis/reference_subgraph.h"
#include "core/analysis/watched_run.h"
#include "core/ops/float_reach.h"
#include "core/results/change.h"

namespace twinlens {

// Works out which nodes and weights of one candidate a set of changes replaces, and replaces them.
class GraphEditor {
 public:
  // The reference's subgraph that runs in a pair's place, and what becomes of its result.
  struct Substitute {
    ReferenceSubgraph subgraph;
    // The grid that the result is rounded to, where its readers take floats.
    std::optional<Grid> rounded;
    // The grid that the result is quantized on, where an int8 kernel reads it.
    std::optional<Grid> packed;
    // Whether the subgraph takes a rounded weight in place of the reference's: the candidate's own
    // or, with `weight_bits`, a new one.
    bool rounds_weight = false;
    std::optional<int> weight_bits;
    // The quantizer of the kernel's input, where the subgraph's input is still rounded, and its
    // grid if it has one.
    const Quantizer* input_quantizer = nullptr;
    std::optional<Grid> input_grid;
  };

  // Everything that runs differently under a set of changes.
  struct Replacements {
    // The quantizers whose nodes are skipped, each with the grid to round to instead, if any.
    std::map<std::size_t, std::optional<Grid>> skipped;
    // The pairs that get the reference's weight, and how that weight is rounded.
    std::map<std::size_t, ChangeSet::Rounding> weights;
    std::set<std::size_t> biases;                   // The pairs that get the reference's bias.
    std::map<std::size_t, Substitute> substitutes;  // By pair.
    NodeId first = none;  // The first node that is affected. Before it, the run is unchanged.
  };

  // The models and the matching must outlive the editor.
  GraphEditor(const Models& models, const Matching& matching);

  // The pair that a node of the candidate is in, or `none`.
  std::size_t pair_of(NodeId candidate) const { return owner_[candidate]; }

  // What else goes into float with these pairs.
  FloatReach reach_of(const std::set<std::size_t>& float_pairs) const;

  // What must be replaced to make these changes. Throws Error if they cannot be made.
  Replacements replacements_for(const ChangeSet& changes) const;

  // Makes `candidate` run with the replacements. The editor and all three arguments must outlive
  // the run, and must not be moved.
  void apply(const Replacements& replacements, WatchedRun& candidate, Interpreter& reference) const;

 private:
  void change_quantizer(Replacements& replacements, std::size_t index,
                        const ChangeSet::Rounding& rounding, std::set<ValueId>& unpacked) const;
  Substitute& add_substitute(Replacements& replacements, std::size_t index,
                             bool before_quantizers) const;
  bool feeds_int8_kernel(NodeId kernel, const std::set<std::size_t>& float_pairs) const;
  void follow_unpacked(Replacements& replacements, std::set<ValueId> unpacked) const;
  void keep_in_float(Replacements& replacements, std::set<std::size_t>& pairs,
                     std::set<ValueId>& unpacked) const;
  void keep_other_rounding(std::size_t pair, const ChangeSet& changes,
                           Substitute& substitute) const;
  void apply_substitute(std::size_t pair, const Substitute& substitute, WatchedRun& candidate,
                        Interpreter& reference, Interpreter::Overrides& overrides) const;
  const Graph& graph() const { return models_[Candidate]->graph(); }

  Models models_;
  const Matching* matching_;
  Readers readers_;
  std::vector<std::size_t> owner_;           // For each node, its pair.
  std::vector<const Quantizer*> kernel_of_;  // For each int8 kernel, the quantizer of its result.
  std::multimap<std::size_t, std::size_t>
      inside_;  // By pair: its quantizers that have no nodes of their own.
};

}  // namespace twinlens
