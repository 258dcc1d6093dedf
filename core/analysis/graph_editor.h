// Applies changes to a candidate as it runs. Every what-if, sweep and recipe goes through here.
//
// A quantizer with nodes of its own is simply skipped. Where there is nothing to skip, as inside an
// int8 kernel, the pair gets a substitute: the reference's subgraph runs in its place. An ONNX
// integer operator needs none, since it can run in its own float form.
#pragma once

#include "core/analysis/onnx_exclusion.h"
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

  // How an ONNX integer operator runs in its float form.
  struct FloatRun {
    bool rounds_input = true;
    // The index of its result's quantizer, if that is changed, and the grid to round to instead.
    std::size_t quantizer = none;
    std::optional<Grid> grid;
  };

  // How a quantizer rounds whose own nodes are skipped. With neither field, it does not.
  struct Skip {
    std::optional<Grid>
        grid;  // Absent too where it is smoothed and takes a range from each sample.
    SmoothedChannels smoothing;
  };

  // Everything that runs differently under a set of changes.
  struct Replacements {
    std::map<std::size_t, Skip> skipped;  // By quantizer.
    // The layers that get the reference's weight, and how that weight is rounded.
    std::map<NodeId, ChangeSet::Rounding> weights;
    std::set<NodeId> biases;  // The layers that get the reference's bias.
    std::map<NodeId, FloatRun> float_runs;
    std::map<std::size_t, Substitute> substitutes;  // By pair.
    NodeId first = none;  // The first node that is affected. Before it, the run is unchanged.
  };

  // The models and the matching must outlive the editor.
  GraphEditor(const Models& models, const Matching& matching);
  GraphEditor(const GraphEditor&) = delete;
  GraphEditor& operator=(const GraphEditor&) = delete;
  ~GraphEditor() = default;

  // The pair that a node of the candidate is in, or `none`.
  std::size_t pair_of(NodeId candidate) const { return owner_[candidate]; }

  // What else goes into float with these pairs.
  FloatReach reach_of(const std::set<std::size_t>& float_pairs) const;

  // In an ONNX candidate: these pairs, and those that its quantizer must exclude with them.
  std::set<std::size_t> excluded_with(const std::set<std::size_t>& float_pairs) const;

  // What goes into a quantizer, after any ReLU or clamp that the candidate leaves to its range.
  at::Tensor activated(const Quantizer& quantizer, const at::Tensor& input) const;

  // What must be replaced to make these changes. Throws Error if they cannot be made.
  Replacements replacements_for(const ChangeSet& changes) const;

  // Makes `candidate` run with the replacements. The editor and all three arguments must outlive
  // the run, and must not be moved.
  void apply(const Replacements& replacements, WatchedRun& candidate, Interpreter& reference) const;

 private:
  void change_quantizer(Replacements& replacements, std::size_t index,
                        const ChangeSet::Rounding& rounding, std::set<ValueId>& unpacked) const;
  void change_weight(Replacements& replacements, const Quantizer& quantizer,
                     const ChangeSet::Rounding& rounding) const;
  void exclude(Replacements& replacements, std::set<std::size_t>& pairs) const;
  void smooth_readers(Replacements& replacements, const Quantizer& quantizer,
                      const SmoothedChannels& smoothing) const;
  void smooth_weight(Replacements& replacements, NodeId layer, ValueId input,
                     const SmoothedChannels& smoothing) const;
  at::Tensor rounded_instead(const Quantizer& quantizer, const Skip& how,
                             const at::Tensor& input) const;
  void skip(std::size_t index, const Skip& how, WatchedRun& run,
            Interpreter::Overrides& overrides) const;
  Interpreter::Override in_float(NodeId id, const FloatRun& run) const;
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
  std::optional<OnnxExclusion> exclusion_;  // For an ONNX candidate.
};

}  // namespace twinlens
