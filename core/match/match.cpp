#include "core/match/match.h"

#include <algorithm>
#include <ranges>

#include "core/match/by_structure.h"
#include "core/match/by_weights.h"
#include "core/match/fusions.h"

namespace twinlens {
namespace {

bool is_matched_role(Role role) {
  return role == Role::Operator || role == Role::Input || role == Role::Quantizer;
}

Readers readers_of_data(const Graph& graph) {
  Readers readers = find_readers(graph);
  for (auto& nodes : readers) {
    std::erase_if(nodes, [&](NodeId id) { return !is_matched_role(graph.nodes[id].role); });
  }
  return readers;
}

void match_inputs(Counterparts& counterparts) {
  const Graph& reference = counterparts.graph(Reference).model.graph();
  const Graph& candidate = counterparts.graph(Candidate).model.graph();
  const std::vector<std::size_t> positions = corresponding_inputs(reference, candidate);
  for (std::size_t at = 0; at < positions.size(); ++at) {
    if (positions[at] == none) continue;
    counterparts.join(reference.values[reference.inputs[positions[at]]].producer,
                      candidate.values[candidate.inputs[at]].producer, Evidence::Input);
  }
}

// Decides, for one side, which pair each node belongs to and which values stand for a pair.
class Ownership {
 public:
  Ownership(const PreparedModel& model, const Readers& readers,
            const std::vector<SubgraphPair>& pairs, Side side)
      : graph_(model.graph()),
        readers_(readers),
        owner_(graph_.nodes.size(), none),
        quantized_(graph_.values.size(), none),
        is_output_(graph_.values.size()),
        uninitialised_(graph_.values.size()) {
    for (const ValueId output : graph_.outputs) is_output_[output] = true;
    for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
      for (const Sides<NodeId>& row : pairs[pair].operators) {
        if (row[side] != none) owner_[row[side]] = pair;
      }
    }
    for (const Quantizer& quantizer : model.quantizers) give_to_producer(quantizer);
    for (const Quantizer& quantizer : std::views::reverse(model.quantizers)) {
      if (quantized_[quantizer.input] == none) give_to_readers(quantizer);
    }
    find_uninitialised();
  }

  std::size_t owner(NodeId id) const { return owner_[id]; }
  bool is_used(ValueId id) const { return is_output_[id] || !readers_[id].empty(); }
  bool is_comparable(ValueId id) const { return graph_.values[id].type && !uninitialised_[id]; }

  // The value as its readers see it.
  ValueId after_quantizers(ValueId id) const {
    while (quantized_[id] != none) id = quantized_[id];
    return id;
  }

 private:
  // A static quantizer through which every reader goes is part of what its producer delivers.
  void give_to_producer(const Quantizer& quantizer) {
    const NodeId producer = graph_.values[quantizer.input].producer;
    const bool takes_all = std::ranges::all_of(readers_[quantizer.input], [&](NodeId reader) {
      return std::ranges::binary_search(quantizer.nodes, reader);
    });
    if (quantizer.is_dynamic || producer == none || !takes_all || is_output_[quantizer.input]) {
      return;
    }
    quantized_[quantizer.input] = quantizer.outputs[0];
    for (const NodeId id : quantizer.nodes) owner_[id] = owner_[producer];
  }

  // A node can be in one pair only, so a shared one goes to its first reader's.
  void give_to_readers(const Quantizer& quantizer) {
    for (const NodeId id : std::views::reverse(quantizer.nodes)) {
      for (const ValueId result : graph_.nodes[id].results) {
        for (const NodeId reader : readers_[result]) {
          owner_[id] = std::min(owner_[id], owner_[reader]);
        }
      }
    }
  }

  // What `empty` returns, and any view of it, holds whatever was in memory.
  void find_uninitialised() {
    for (const Node& node : graph_.nodes) {
      bool garbage = node.op.starts_with("aten::empty") || node.op.starts_with("aten::new_empty");
      for (const NamedArgument& named : node.arguments) {
        const ValueId operand = named.argument.value();
        const bool overwrites_all =
            node.op == "aten::copy_" || node.op == "aten::fill_" || node.op == "aten::zero_";
        garbage |=
            named.is_aliased && operand != none && uninitialised_[operand] && !overwrites_all;
      }
      for (const ValueId result : node.results) uninitialised_[result] = garbage;
    }
  }

  const Graph& graph_;
  const Readers& readers_;
  std::vector<std::size_t> owner_;
  std::vector<ValueId> quantized_;
  std::vector<bool> is_output_;
  std::vector<bool> uninitialised_;
};

// The first result, and each further one that is used: the others are an operator's scratch space.
void choose_results(SubgraphPair& pair, const Models& models, const Sides<Ownership>& sides) {
  Sides<const std::vector<ValueId>*> results{};
  for (const Side side : both_sides) {
    for (const Sides<NodeId>& row : pair.operators) {
      if (row[side] != none) results[side] = &models[side]->graph().nodes[row[side]].results;
    }
  }
  const std::size_t count = std::min(results[Reference]->size(), results[Candidate]->size());
  for (std::size_t at = 0; at < count; ++at) {
    const ValueId a = (*results[Reference])[at];
    const ValueId b = (*results[Candidate])[at];
    const bool wanted = at == 0 || sides[Reference].is_used(a) || sides[Candidate].is_used(b);
    if (wanted && sides[Reference].is_comparable(a) && sides[Candidate].is_comparable(b)) {
      pair.results.push_back(
          {sides[Reference].after_quantizers(a), sides[Candidate].after_quantizers(b)});
    }
  }
}

}  // namespace

Matching match(const PreparedModel& reference, const PreparedModel& candidate) {
  const Models models{&reference, &candidate};
  const Sides<Skeleton> skeletons{Skeleton(reference), Skeleton(candidate)};
  Counterparts counterparts(skeletons[Reference], skeletons[Candidate]);
  match_inputs(counterparts);
  match_by_weights(counterparts);
  match_by_structure(counterparts);

  const Sides<Readers> readers{readers_of_data(reference.graph()),
                               readers_of_data(candidate.graph())};
  Matching matching{.pairs = fuse(counterparts, readers)};
  const Sides<Ownership> sides{Ownership(reference, readers[Reference], matching.pairs, Reference),
                               Ownership(candidate, readers[Candidate], matching.pairs, Candidate)};
  for (const Side side : both_sides) {
    const Graph& graph = models[side]->graph();
    for (NodeId id = 0; id < graph.nodes.size(); ++id) {
      if (!is_matched_role(graph.nodes[id].role)) continue;
      const std::size_t owner = sides[side].owner(id);
      (owner == none ? matching.unmatched[side] : matching.pairs[owner].nodes[side]).push_back(id);
    }
  }
  for (SubgraphPair& pair : matching.pairs) choose_results(pair, models, sides);
  return matching;
}

}  // namespace twinlens
