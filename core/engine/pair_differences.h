// Finds how the two sides of a pair differ, as far as their graphs and sampled weights show.
#pragma once

#include <unordered_map>

#include "core/engine/model_info.h"
#include "core/match/match.h"
#include "core/results/difference.h"

namespace twinlens {

// Lists the differences of any pair of two models.
class DifferenceFinder {
 public:
  // The models and their descriptions must outlive the finder. `is_respelled` is the matching's.
  DifferenceFinder(const Models& models, const Sides<const DescribedModel*>& described,
                   bool is_respelled);

  // The pair's differences: its quantizers', then its operators', results' and weights'.
  std::vector<Difference> of(const SubgraphPair& pair) const;

 private:
  using Differences = std::vector<Difference>;

  const NodeInfo& info(Side side, NodeId id) const {
    return described_[side]->info.nodes[described_[side]->index_of[id]];
  }
  const Node& node(Side side, NodeId id) const { return models_[side]->graph().nodes[id]; }

  std::vector<std::size_t> quantizers(const SubgraphPair& pair, Side side) const;
  void compare_arguments(const SubgraphPair& pair, NodeId a, NodeId b, Differences& found) const;
  void compare_operators(const SubgraphPair& pair, Differences& found) const;
  void compare_quantizer_settings(const QuantizersDiffer& alike, Differences& found) const;
  void compare_results(const SubgraphPair& pair, Differences& found) const;
  void compare_weights(const SubgraphPair& pair, bool requantized, Differences& found) const;

  Models models_;
  Sides<const DescribedModel*> described_;
  bool is_respelled_;
  Sides<std::unordered_multimap<NodeId, std::size_t>> quantizers_at_;  // By their rounding node.
};

}  // namespace twinlens
