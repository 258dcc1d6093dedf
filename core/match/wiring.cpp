#include "core/match/wiring.h"

#include <algorithm>
#include <set>
#include "core/base/parallel.h"

namespace twinlens {
namespace {

constexpr std::size_t most_unmatched_sources = 256;

class Wiring {
 public:
  Wiring(const Sides<MatchGraph>& graphs, const Sides<Ownership>& ownership, bool is_respelled)
      : graphs_(graphs), ownership_(ownership), is_respelled_(is_respelled) {}

  // The ports that one side of a pair reads from outside the pair, in order. An inserted scaler
  // counts as part of every layer that reads it.
  std::vector<Port> inputs(Side side, const std::vector<NodeId>& match_nodes,
                           const SubgraphPair& pair) const {
    std::vector<Port> ports;
    const NodeId scaler = pair.scalers[opposite(side)] == none ? pair.scalers[side] : none;
    for (const NodeId id : match_nodes) {
      for (const Port& port : graphs_[side].nodes[id].inputs) {
        if (std::ranges::count(match_nodes, port.node) > 0) continue;
        if (port.node != scaler) {
          ports.push_back(port);
        } else if (const auto& behind = graphs_[side].nodes[scaler].inputs; !behind.empty()) {
          ports.insert(ports.end(), behind.begin(), behind.end());
        }
      }
    }
    for (Port& port : ports) {
      while (is_respelled_ && is_adopted_idle(side, port.node)) {
        port = graphs_[side].nodes[port.node].inputs[0];
      }
    }
    std::erase_if(ports, [&](const Port& port) {
      return (is_constant(side, port) && ownership_[side].owner(port.node) == none) ||
             (is_respelled_ && graphs_[side].nodes[port.node].is_fixed);
    });
    return ports;
  }

  // Takes the masks out of an attention's ports, since each spelling has its own form of them. The
  // reference builds its own from the model's inputs, whose entries are returned.
  std::vector<SubgraphPair::Entry> take_masks(Sides<std::vector<Port>>& ports) const {
    std::vector<NodeId> open;
    for (const Side side : both_sides) {
      std::erase_if(ports[side], [&](const Port& port) {
        const MatchNode& source = graphs_[side].nodes[port.node];
        const bool is_mask =
            source.ending == Ending::Norm ? port.result == 1 : !source.follows_weights;
        if (is_mask && side == Reference) open.push_back(port.node);
        return is_mask;
      });
    }
    std::vector<SubgraphPair::Entry> entries;
    const Graph& reference = graphs_[Reference].model.graph();
    const Graph& candidate = graphs_[Candidate].model.graph();
    for (std::set<NodeId> seen; !open.empty();) {
      const NodeId id = open.back();
      open.pop_back();
      if (!seen.insert(id).second) continue;
      for (const Port& input : graphs_[Reference].nodes[id].inputs) open.push_back(input.node);
      if (!reference.nodes[id].is_input()) continue;
      for (const ValueId input : candidate.inputs) {
        const NodeId theirs = candidate.values[input].producer;
        const std::vector<NodeId>& readers = graphs_[Candidate].nodes[theirs].readers;
        if (ownership_[Candidate].owner(theirs) == ownership_[Reference].owner(id) &&
            !readers.empty()) {
          // An input's own node runs when its value is there already.
          entries.push_back({reference.nodes[id].results[0], input, theirs});
        }
      }
    }
    return entries;
  }

  // A fused embedding also takes the attention mask, only to pass on its lengths.
  void drop_passed_mask(Sides<std::vector<Port>>& ports) const {
    for (const Side side : both_sides) {
      if (ports[side].size() != ports[opposite(side)].size() + 1) continue;
      std::erase_if(ports[side], [&](const Port& port) {
        return std::ranges::none_of(ports[opposite(side)], [&](const Port& other) {
          return owner(side, port) == owner(opposite(side), other);
        });
      });
      return;
    }
  }

  // Whether two ports come from the same pair, perhaps through operators that were added or
  // removed.
  bool agree(const Port& ours, const Port& theirs) const {
    if (ours.node == none || theirs.node == none) return ours.node == theirs.node;
    if (owner(Reference, ours) != none && owner(Candidate, theirs) != none) {
      return is_same(ours, theirs);
    }
    const std::set<std::size_t> a = sources(Reference, ours.node);
    const std::set<std::size_t> b = sources(Candidate, theirs.node);
    return a.empty() || b.empty() ||
           std::ranges::any_of(a, [&](std::size_t pair) { return b.contains(pair); });
  }

  bool is_rewired(const Sides<std::vector<Port>>& ports, bool in_any_order) const {
    const auto& [ours, theirs] = ports;
    const auto agrees = [&](const Port& a, const Port& b) { return agree(a, b); };
    if (std::ranges::equal(ours, theirs, agrees)) return false;
    if (!in_any_order) return true;
    return !std::ranges::all_of(ours, [&](const Port& a) {
      return std::ranges::any_of(theirs, [&](const Port& b) { return agree(a, b); });
    }) || !std::ranges::all_of(theirs, [&](const Port& b) {
      return std::ranges::any_of(ours, [&](const Port& a) { return agree(a, b); });
    });
  }

  // Whether the other side makes this update of the state too. Where the other side has no tensor
  // of that name, as after a module is renamed, an update of any tensor will do.
  bool is_updated_alike(Side side, std::size_t index) const {
    const Graph& other = graphs_[opposite(side)].model.graph();
    const std::string& name = graphs_[side].updated_name(index);
    const bool has_namesake = std::ranges::any_of(other.values, [&](const Value& value) {
      return (value.is_stored() || other.nodes[value.producer].is_input()) &&
             state_name(value) == name;
    });
    for (std::size_t at = 0; at < other.state_updates.size(); ++at) {
      if (has_namesake && graphs_[opposite(side)].updated_name(at) != name) {
        continue;
      }
      Sides<Port> ports;
      ports[side] = graphs_[side].updates[index];
      ports[opposite(side)] = graphs_[opposite(side)].updates[at];
      if (agree(ports[Reference], ports[Candidate])) return true;
    }
    return false;
  }

  std::optional<std::vector<SubgraphPair::Entry>> entries(
      const Sides<std::vector<Port>>& ports) const {
    const auto& [ours, theirs] = ports;
    std::vector<SubgraphPair::Entry> result;
    for (std::size_t at = 0; at < ours.size(); ++at) {
      auto other =
          std::ranges::find_if(theirs, [&](const Port& port) { return is_same(ours[at], port); });
      if (other == theirs.end() && ours.size() == theirs.size()) {
        // Falls back on the position, unless the port there corresponds to another input.
        other = theirs.begin() + static_cast<std::ptrdiff_t>(at);
        if (std::ranges::any_of(ours, [&](const Port& port) { return is_same(port, *other); })) {
          return std::nullopt;
        }
      }
      if (other == theirs.end() || ours[at].operand == none || other->operand == none ||
          graphs_[Reference].nodes[ours[at].node].ending !=
              graphs_[Candidate].nodes[other->node].ending) {
        return std::nullopt;
      }
      const Port delivered = before_own_quantizers(Candidate, *other);
      result.push_back({before_own_quantizers(Reference, ours[at]).operand, delivered.operand,
                        delivered.reader});
    }
    return result;
  }

 private:
  std::size_t owner(Side side, const Port& port) const { return ownership_[side].owner(port.node); }

  bool is_same(const Port& ours, const Port& theirs) const {
    return owner(Reference, ours) != none && owner(Reference, ours) == owner(Candidate, theirs) &&
           ours.result == theirs.result;
  }

  // Whether the node is an idle leftover, which only the first of its readers has in its pair.
  bool is_adopted_idle(Side side, NodeId id) const {
    const MatchNode& node = graphs_[side].nodes[id];
    return graphs_[side].is_idle(id) && std::ranges::any_of(node.readers, [&](NodeId reader) {
             return ownership_[side].owner(reader) == ownership_[side].owner(id);
           });
  }

  bool is_constant(Side side, const Port& port) const {
    return port.operand != none && graphs_[side].model.graph().values[port.operand].is_constant;
  }

  // The nearest pairs upstream of a node, looking through unmatched nodes.
  std::set<std::size_t> sources(Side side, NodeId start) const {
    std::set<std::size_t> pairs;
    std::set<NodeId> seen;
    for (std::vector<NodeId> open{start}; !open.empty() && seen.size() < most_unmatched_sources;) {
      const NodeId id = open.back();
      open.pop_back();
      if (ownership_[side].owner(id) != none) {
        pairs.insert(ownership_[side].owner(id));
      } else if (seen.insert(id).second) {
        for (const Port& input : graphs_[side].nodes[id].inputs) open.push_back(input.node);
      }
    }
    return pairs;
  }

  Port before_own_quantizers(Side side, Port port) const {
    const Graph& graph = graphs_[side].model.graph();
    while (graph.values[port.operand].producer != none &&
           ownership_[side].is_on_input(graph.values[port.operand].producer)) {
      port.reader = graph.values[port.operand].producer;
      port.operand = graph.nodes[port.reader].operands().at(0);
    }
    return port;
  }

  const Sides<MatchGraph>& graphs_;
  const Sides<Ownership>& ownership_;
  bool is_respelled_;
};

}  // namespace

void trace_wiring(Matching& matching, const std::vector<Sides<std::vector<NodeId>>>& match_nodes,
                  const Sides<MatchGraph>& graphs, const Sides<Ownership>& ownership) {
  const Wiring wiring(graphs, ownership, matching.is_respelled);
  for_each_index(matching.pairs.size(), [&](std::size_t at) {
    SubgraphPair& pair = matching.pairs[at];
    Sides<std::vector<Port>> ports{wiring.inputs(Reference, match_nodes[at][Reference], pair),
                                   wiring.inputs(Candidate, match_nodes[at][Candidate], pair)};
    std::vector<SubgraphPair::Entry> masks;
    if (matching.is_respelled && pair.metatype == Metatype::Attention) {
      masks = wiring.take_masks(ports);
    } else if (matching.is_respelled && pair.metatype == Metatype::Embedding) {
      wiring.drop_passed_mask(ports);
    }
    const bool in_any_order =
        pair.is_regrouped || commutes(graphs[Reference].original(pair.operators[0][Reference]));
    pair.is_rewired = wiring.is_rewired(ports, in_any_order);
    const bool shares_scaler = pair.scalers[Reference] != none && pair.scalers[Candidate] != none;
    if (!shares_scaler && pair.slices[Candidate].empty()) pair.entries = wiring.entries(ports);
    if (pair.entries) pair.entries->insert(pair.entries->end(), masks.begin(), masks.end());
  });
  const auto& [ours, theirs] = std::tie(graphs[Reference].outputs, graphs[Candidate].outputs);
  for (std::size_t at = 0; at < std::max(ours.size(), theirs.size()); ++at) {
    if (at >= std::min(ours.size(), theirs.size()) || !wiring.agree(ours[at], theirs[at])) {
      matching.rewired_outputs.push_back(at);
    }
  }
  for (const Side side : both_sides) {
    for (std::size_t at = 0; at < graphs[side].updates.size(); ++at) {
      const std::string& name = graphs[side].updated_name(at);
      if (!wiring.is_updated_alike(side, at) &&
          std::ranges::count(matching.rewired_state, name) == 0) {
        matching.rewired_state.push_back(name);
      }
    }
  }
}

}  // namespace twinlens
