// A graph as the matcher sees it: only operators and inputs, linked straight through quantizers.
#pragma once

#include <vector>
#include "core/ops/arguments.h"
#include "core/ops/prepared_model.h"
#include "core/ops/registry.h"

namespace twinlens {

// One result of a match node, as another match node or the model's output reads it.
struct Port {
  NodeId node = none;      // The match node that produces the result.
  std::size_t result = 0;  // Which of that node's results it is.
  NodeId reader = none;    // The operator that reads the result.
  // The value that the reader takes, after any quantizers. It is `none` where `node` is an in-place
  // operator that changed the reader's operand through an alias.
  ValueId operand = none;
};

// The result that a port names when it reads a composite's member other than the last. The residual
// sum is this result of SkipLayerNormalization too.
inline constexpr std::size_t inner_result = 3;

// How a match node's result goes beyond its main operator's: by an activation or a normalisation
// that a fused kernel forces into it, or by having its time and batch axes swapped.
enum class Ending : std::uint8_t { Nothing, Activation, Norm, TimeFirst };

// The unit that the matcher pairs: an input, an operator, or a composite. It has the id of its main
// operator in the model's graph.
struct MatchNode {
  OperatorInfo info;
  std::string_view function;      // The PyTorch function, if the node is one whole call of it.
  std::vector<NodeId> members;    // Its operators, in the order in which they run.
  std::size_t settings_hash = 0;  // Of its arguments that are not tensors.
  std::vector<Port> inputs;       // Weights and sizes are left out.
  std::vector<NodeId> readers;    // The match nodes that read its results.
  bool is_output = false;         // The model returns one of its results.
  bool is_fixed = false;  // It depends on constants and sizes, and not on the sample's values.
  bool follows_weights = false;    // It has a weight, or depends on a node that has one.
  bool follows_operators = false;  // It is an input, or depends on one other than through scales.
  Ending ending = Ending::Nothing;
  std::vector<NodeId> layers;  // As `SubgraphPair::joined_layers`.
  std::vector<NodeId> slices;  // As `SubgraphPair::slices`.
};

// Operators that together do the work of one, such as the pieces of a decomposed linear layer.
struct Composite {
  std::vector<NodeId> members;  // In the order in which they run.
  NodeId head = none;           // The main member.
  OperatorInfo info;            // Of the operator that the members stand for.
  Ending ending = Ending::Nothing;
  std::vector<NodeId> layers;
  std::vector<NodeId> slices;
};

// The match nodes of one model. The model must outlive it.
struct MatchGraph {
  // Makes a match node of each input and each operator.
  explicit MatchGraph(const PreparedModel& prepared);
  // Replaces each composite's members, which may be composites themselves, with one match node.
  void merge(const std::vector<Composite>& composites);

  // The node with this id in the model's own graph.
  const Node& original(NodeId id) const { return model.graph().nodes[id]; }
  // The shape of one of a match node's results, or null where the file declares none.
  const Shape* shape(NodeId id, std::size_t result = 0) const;
  // The match node that this one could be fused with: its only reader. Returns `none` if there are
  // several readers, if a quantizer lies in between, or if the model returns the result.
  NodeId sole_reader(NodeId id) const;
  // Whether a layer adds a bias, itself or in one of its members.
  bool has_bias(NodeId id) const;
  // Whether the match node returns its operand unchanged, as dropout and a cast to its own type do.
  bool is_idle(NodeId id) const;
  // The grid of the static quantizer that all readers of a match node go through, or null.
  const Grid* result_grid(NodeId id) const;
  // The fingerprint of a match node's weight, or null if it has none.
  const Fingerprint* fingerprint(NodeId id) const;
  // The name of the buffer or the input that the update at this index changes.
  const std::string& updated_name(std::size_t update) const {
    return state_name(model.graph().values[model.graph().state_updates[update].target]);
  }

  const PreparedModel& model;
  std::vector<NodeId> order;     // The ids of the match nodes, in the order in which they run.
  std::vector<MatchNode> nodes;  // By id; empty for the ids that are not in `order`.
  std::vector<NodeId> head_of;   // By id: the head of the node's composite, or else that same id.
  std::vector<Port> outputs;     // What the model returns.
  std::vector<Port> updates;     // Where each of the graph's `state_updates` comes from.

 private:
  void find_ends(const std::vector<Port>& origin);
  void link_readers();
  void trace_sources(NodeId id, std::vector<bool>& varies);

  std::unordered_map<ValueId, Grid> grids_;  // By the value that is rounded to them.
};

}  // namespace twinlens
