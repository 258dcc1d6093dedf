#include "core/match/fusions.h"

#include <algorithm>
#include <array>

#include "core/match/by_weights.h"

namespace twinlens {
namespace {

// Each step lists canonical operators, with a space after each.
constexpr std::string_view layer = "aten::convolution aten::linear aten::addmm ";
constexpr std::string_view norm = "aten::batch_norm ";
constexpr std::string_view sum = "aten::add ";
constexpr std::string_view activation =
    "aten::relu aten::relu6 aten::hardtanh aten::leaky_relu aten::gelu aten::silu aten::hardswish ";

// Longest first. An empty step ends a pattern.
using Pattern = std::array<std::string_view, 3>;
constexpr auto patterns = std::to_array<Pattern>({
    {layer, norm, activation},
    {layer, norm},
    {layer, activation},
    {norm, activation},
    {sum, activation},
});

class Fuser {
 public:
  Fuser(const Counterparts& counterparts, const Sides<Readers>& readers)
      : counterparts_(counterparts), readers_(readers) {}

  SubgraphPair grow(NodeId head) const {
    const SubgraphPair single{.evidence = counterparts_.evidence(head),
                              .operators = {{head, counterparts_.of(Reference, head)}}};
    for (const Pattern& pattern : patterns) {
      if (!fits(Reference, head, pattern[0])) continue;
      SubgraphPair pair = single;
      Sides<NodeId> tails = pair.operators[0];
      if (std::all_of(pattern.begin() + 1, pattern.end(), [&](std::string_view step) {
            return step.empty() || extend(pair, tails, step) || (step == norm && fold(pair, tails));
          })) {
        return pair;
      }
    }
    return single;
  }

 private:
  bool fits(Side side, NodeId id, std::string_view step) const {
    const OperatorInfo& info = counterparts_.graph(side).joints[id].info;
    return info.metatype != Metatype::Unknown &&
           step.find(info.canonical + ' ') != std::string_view::npos;
  }

  // A value that is also read elsewhere, or quantized, ends its subgraph.
  NodeId sole_reader(Side side, NodeId id) const {
    const Graph& graph = counterparts_.graph(side).model.graph();
    NodeId sole = none;
    for (const ValueId result : graph.nodes[id].results) {
      if (std::ranges::count(graph.outputs, result) > 0) return none;
      for (const NodeId reader : readers_[side][result]) {
        if (sole != none || graph.nodes[reader].role != Role::Operator) return none;
        sole = reader;
      }
    }
    return sole;
  }

  bool extend(SubgraphPair& pair, Sides<NodeId>& tails, std::string_view step) const {
    const Sides<NodeId> next{sole_reader(Reference, tails[Reference]),
                             sole_reader(Candidate, tails[Candidate])};
    if (next[Reference] == none || next[Candidate] == none ||
        !fits(Reference, next[Reference], step) ||
        counterparts_.of(Reference, next[Reference]) != next[Candidate]) {
      return false;
    }
    pair.operators.push_back(tails = next);
    return true;
  }

  // Folding always leaves a bias behind, and scales the weights.
  bool was_folded(Side side, const Sides<NodeId>& layers) const {
    const PreparedModel& ours = counterparts_.graph(side).model;
    const PreparedModel& theirs = counterparts_.graph(opposite(side)).model;
    const Node& folded = theirs.graph().nodes[layers[opposite(side)]];
    if (theirs.foldable_norms.contains(layers[opposite(side)])) return false;
    if (folded.argument("bias") != nullptr) {
      if (folded.operand("bias") == none) return false;
      if (ours.graph().nodes[layers[side]].operand("bias") == none) return true;
    }
    const auto a = ours.fingerprints.find(layers[side]);
    const auto b = theirs.fingerprints.find(layers[opposite(side)]);
    return a == ours.fingerprints.end() || b == theirs.fingerprints.end() ||
           !norm_was_dropped(a->second, b->second);
  }

  bool fold(SubgraphPair& pair, Sides<NodeId>& tails) const {
    for (const Side side : both_sides) {
      const auto& norms = counterparts_.graph(side).model.foldable_norms;
      const auto found = norms.find(tails[side]);
      if (found == norms.end() || !counterparts_.is_free(side, found->second) ||
          !was_folded(side, tails)) {
        continue;
      }
      Sides<NodeId> row{none, none};
      row[side] = tails[side] = found->second;
      pair.operators.push_back(row);
      pair.unfolded_side = side;
      return true;
    }
    return false;
  }

  const Counterparts& counterparts_;
  const Sides<Readers>& readers_;
};

}  // namespace

std::vector<SubgraphPair> fuse(const Counterparts& counterparts, const Sides<Readers>& readers) {
  const Fuser fuser(counterparts, readers);
  std::vector<bool> taken(counterparts.graph(Reference).joints.size());
  std::vector<SubgraphPair> pairs;
  for (const NodeId id : counterparts.graph(Reference).order) {
    if (taken[id] || counterparts.is_free(Reference, id)) continue;
    pairs.push_back(fuser.grow(id));
    for (const Sides<NodeId>& row : pairs.back().operators) {
      if (row[Reference] != none) taken[row[Reference]] = true;
    }
  }
  return pairs;
}

}  // namespace twinlens
