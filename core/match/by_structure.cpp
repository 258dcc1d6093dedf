#include "core/match/by_structure.h"

#include <algorithm>
#include <map>
#include <ranges>
#include "core/match/by_weights.h"

namespace twinlens {
namespace {

// A value with more readers than this, such as an attention mask, says little about any one reader.
// Among so many, those with the same module path are considered first.
constexpr std::size_t most_siblings = 64;
// The longest chain of unmatched operators that the search looks through.
constexpr std::size_t most_looked_through = 12;
// How far `upstream_similarity` looks back.
constexpr int upstream_depth = 3;

class NeighbourMatcher {
 public:
  explicit NeighbourMatcher(Counterparts& counterparts) : counterparts_(counterparts) {
    for (const Side side : both_sides) {
      for (const NodeId id : graph(side).order) {
        nodes_by_name_[name_of(side, id)][side].push_back(id);
        if (node(side, id).info.canonical == "aten::batch_norm") ++batch_norm_counts_[side];
      }
    }
  }

  // From here on, any unmatched operator with one input is looked through.
  void look_further() { looks_further_ = true; }

  // Matches each free node with the reader of its producers' counterparts that fits it best.
  void forwards(bool settle_ties) {
    for (const NodeId a : graph(Reference).order) {
      if (!counterparts_.is_free(Reference, a)) continue;
      const Choice choice = best_for(Reference, a);
      if (choice.node == none || (choice.tied && !settle_ties)) continue;
      const Choice back = best_for(Candidate, choice.node);
      const bool is_mutual = back.node == a && !back.tied;
      if (is_mutual || (settle_ties && back.score <= choice.score)) {
        counterparts_.join(a, choice.node,
                           choice.tied || back.tied ? MatchEvidence::Order : evidence());
      }
    }
  }

  // Matches the producers of the outputs and of the state's updates, and then of the matched nodes'
  // inputs.
  void backwards() {
    const auto& outputs = graph(Reference).outputs;
    if (outputs.size() == graph(Candidate).outputs.size()) {
      for (std::size_t at = 0; at < outputs.size(); ++at) {
        join_producers(outputs[at], graph(Candidate).outputs[at]);
      }
    }
    for (std::size_t a = 0; a < graph(Reference).updates.size(); ++a) {
      for (std::size_t b = 0; b < graph(Candidate).updates.size(); ++b) {
        if (graph(Reference).updated_name(a) != graph(Candidate).updated_name(b)) continue;
        join_producers(graph(Reference).updates[a], graph(Candidate).updates[b]);
      }
    }
    for (const NodeId a : std::views::reverse(graph(Reference).order)) {
      const NodeId b = counterparts_.of(Reference, a);
      if (b != none) join_inputs(a, b);
    }
  }

  // Matches, in order, the nodes whose module path and operator occur equally often on both sides.
  void by_name() {
    for (const auto& [name, nodes] : nodes_by_name_) {
      if (name.first.empty() || nodes[Reference].size() != nodes[Candidate].size()) continue;
      for (std::size_t at = 0; at < nodes[Reference].size(); ++at) {
        const NodeId a = nodes[Reference][at];
        const NodeId b = nodes[Candidate][at];
        if (can_match(a, b) && same_shape(a, b)) counterparts_.join(a, b, MatchEvidence::Name);
      }
    }
  }

 private:
  using Name = std::pair<std::string_view, std::string_view>;  // Module path and operator.

  struct Choice {
    NodeId node = none;
    double score = 0;
    bool tied = false;
  };

  const MatchGraph& graph(Side side) const { return counterparts_.graph(side); }
  const MatchNode& node(Side side, NodeId id) const { return graph(side).nodes[id]; }

  Name name_of(Side side, NodeId id) const {
    return {graph(side).original(id).module, node(side, id).info.canonical};
  }

  MatchEvidence evidence() const {
    return looks_further_ ? MatchEvidence::Nearby : MatchEvidence::Neighbours;
  }

  bool is_regrouped(NodeId a, NodeId b) const {
    return node(Reference, a).members.size() != node(Candidate, b).members.size();
  }

  // Optimisers move a transposition past other operators, so the tensors between its two places
  // hold other values, or the same in another order.
  bool may_have_moved(const MatchNode& current) const {
    return counterparts_.is_respelled() && current.info.canonical == "aten::permute";
  }

  // Whether the search looks through this node, to the producer of its input.
  bool is_transparent(Side side, NodeId id) const {
    const MatchNode& current = node(side, id);
    if (counterparts_.is_absorbed(side, id)) return true;
    return counterparts_.of(side, id) == none && current.inputs.size() == 1 &&
           ((looks_further_ && !may_have_moved(current)) ||
            current.info.metatype == Metatype::Identity ||
            current.info.metatype == Metatype::Cast ||
            (current.info.canonical == "aten::batch_norm" &&
             batch_norm_counts_[side] > batch_norm_counts_[opposite(side)]));
  }

  // The port itself, then the input of each transparent node on the way back from it.
  std::vector<Port> path(Side side, Port port) const {
    std::vector<Port> ports{port};
    while (is_transparent(side, ports.back().node) && ports.size() <= most_looked_through) {
      ports.push_back(node(side, ports.back().node).inputs[0]);
    }
    return ports;
  }

  // The last port of `path`.
  Port source(Side side, Port port) const {
    for (std::size_t steps = 0; steps < most_looked_through && is_transparent(side, port.node);
         ++steps) {
      port = node(side, port.node).inputs[0];
    }
    return port;
  }

  static bool may_be_equal(const Shape* a, const Shape* b) {
    return a == nullptr || b == nullptr || may_equal(*a, *b);
  }

  bool same_shape(NodeId a, NodeId b) const {
    return may_be_equal(graph(Reference).shape(a), graph(Candidate).shape(b));
  }

  bool can_match(NodeId a, NodeId b) const {
    const MatchNode& ours = node(Reference, a);
    const MatchNode& theirs = node(Candidate, b);
    if (!counterparts_.is_free(Reference, a) || !counterparts_.is_free(Candidate, b) ||
        ours.info.metatype == Metatype::Input || (looks_further_ && may_have_moved(ours))) {
      return false;
    }
    // Different operators match only as two spellings of one PyTorch function.
    if (ours.info.canonical != theirs.info.canonical) {
      return !ours.function.empty() && ours.function == theirs.function && same_shape(a, b);
    }
    if (same_shape(a, b)) return true;
    // A layer may be widened or pruned, but two reshapes that turn the same shape into different
    // shapes are different operations.
    if (graph(Reference).shape(a)->size() != graph(Candidate).shape(b)->size()) return false;
    const bool moves =
        ours.info.metatype == Metatype::Reshaping && !ours.inputs.empty() && !theirs.inputs.empty();
    return !moves ||
           !may_be_equal(graph(Reference).shape(ours.inputs[0].node, ours.inputs[0].result),
                         graph(Candidate).shape(theirs.inputs[0].node, theirs.inputs[0].result));
  }

  bool is_swappable(NodeId a, NodeId b) const {
    return node(Reference, a).info.trait == Trait::Commutative &&
           node(Reference, a).inputs.size() == 2 && node(Candidate, b).inputs.size() == 2;
  }

  // Scores the inputs of `a` and `b` that come from matched producers. An input with few other
  // readers is stronger evidence, and scores more.
  double shared_input_score(NodeId a, NodeId b, bool swapped) const {
    const auto& ours = node(Reference, a).inputs;
    const auto& theirs = node(Candidate, b).inputs;
    double total = 0;
    const bool in_any_order = is_regrouped(a, b) || (ours.size() != theirs.size() &&
                                                     ours.size() * theirs.size() <= most_siblings);
    for (std::size_t at = 0; at < ours.size(); ++at) {
      const Port x = source(Reference, ours[at]);
      const auto is_same = [&](const Port& port) {
        const Port y = source(Candidate, port);
        return counterparts_.of(Reference, x.node) == y.node && x.result == y.result;
      };
      if (in_any_order ? std::ranges::any_of(theirs, is_same)
                       : at < theirs.size() && is_same(theirs[swapped ? 1 - at : at])) {
        total += 1 + (1 / static_cast<double>(node(Reference, ours[at].node).readers.size()));
      }
    }
    return total;
  }

  // Counts the nodes upstream of `a` and `b` that have the same operator, input for input.
  int upstream_similarity(NodeId a, NodeId b, bool swapped, int depth) const {
    const auto& ours = node(Reference, a).inputs;
    const auto& theirs = node(Candidate, b).inputs;
    int total = 0;
    for (std::size_t at = 0;
         depth > 0 && at < std::min({ours.size(), theirs.size(), std::size_t{2}}); ++at) {
      const NodeId x = source(Reference, ours[at]).node;
      const NodeId y = source(Candidate, theirs[swapped ? 1 - at : at]).node;
      if (node(Reference, x).info.canonical != node(Candidate, y).info.canonical) continue;
      total += 1 + std::max(upstream_similarity(x, y, false, depth - 1),
                            is_swappable(x, y) ? upstream_similarity(x, y, true, depth - 1) : 0);
    }
    return total;
  }

  // How well two nodes fit; 0 if they share no input. The small bonuses only break ties.
  double score(NodeId a, NodeId b) const {
    if (!can_match(a, b)) return 0;
    const double shared = std::max(shared_input_score(a, b, false),
                                   is_swappable(a, b) ? shared_input_score(a, b, true) : 0);
    if (shared == 0) return 0;
    const auto bonus = [](bool holds, double size) { return holds ? size : 0; };
    const bool direct = !is_transparent(Reference, node(Reference, a).inputs[0].node) &&
                        !is_transparent(Candidate, node(Candidate, b).inputs[0].node);
    const Fingerprint* ours = graph(Reference).fingerprint(a);
    const Fingerprint* theirs = graph(Candidate).fingerprint(b);
    return shared +
           bonus(ours != nullptr && theirs != nullptr && similarity(*ours, *theirs) > 0.9, 8e-3) +
           bonus(node(Reference, a).settings_hash == node(Candidate, b).settings_hash, 4e-3) +
           bonus(same_shape(a, b), 2e-3) + bonus(direct, 1e-3) +
           bonus(name_of(Reference, a) == name_of(Candidate, b), 5e-4);
  }

  // Adds the readers of `producer`, and the readers of those that are transparent.
  void add_readers(Side side, NodeId producer, std::vector<NodeId>& readers) const {
    const std::size_t first = readers.size();
    const auto add = [&](NodeId id) {
      const auto& direct = node(side, id).readers;
      readers.insert(readers.end(), direct.begin(), direct.end());
    };
    add(producer);
    for (std::size_t at = first; at < readers.size() && at < first + most_siblings; ++at) {
      if (is_transparent(side, readers[at])) add(readers[at]);
    }
  }

  // The other side's node that scores highest with this one.
  Choice best_for(Side side, NodeId id) const {
    const Side other = opposite(side);
    std::vector<NodeId> options;
    NodeId widely_read = none;
    for (const Port& input : node(side, id).inputs) {
      const NodeId producer = counterparts_.of(side, source(side, input).node);
      if (producer == none) continue;
      if (node(other, producer).readers.size() > most_siblings) {
        widely_read = producer;
      } else {
        add_readers(other, producer, options);
      }
    }
    if (widely_read != none && options.empty()) {
      options = nodes_by_name_.at(name_of(side, id))[other];
      if (options.empty() || options.size() > node(other, widely_read).readers.size()) {
        options = node(other, widely_read).readers;
      }
    }
    // A concatenation is a reader of each of its inputs, and is scored only once.
    std::ranges::sort(options);
    options.erase(std::ranges::unique(options).begin(), options.end());
    Choice best;
    for (const NodeId option : options) {
      const double value = side == Reference ? score(id, option) : score(option, id);
      if (value > best.score) {
        best = {option, value};
      } else if (value > 0 && value == best.score) {
        best.tied = true;
      }
    }
    return best;
  }

  // Matches the producers of two matched nodes' inputs.
  void join_inputs(NodeId a, NodeId b) {
    const auto& ours = node(Reference, a).inputs;
    const auto& theirs = node(Candidate, b).inputs;
    const auto are_matched = [&](Side side, const std::vector<Port>& ports) {
      return std::ranges::all_of(
          ports, [&](const Port& port) { return counterparts_.of(side, port.node) != none; });
    };
    if (are_matched(Reference, ours) && are_matched(Candidate, theirs)) return;
    if (ours.size() != theirs.size() || is_regrouped(a, b)) {
      for (const Port& x :
           ours.size() * theirs.size() <= most_siblings ? ours : std::vector<Port>()) {
        for (const Port& y : theirs) join_producers(x, y);
      }
      return;
    }
    const bool swapped =
        is_swappable(a, b) &&
        std::pair(shared_input_score(a, b, true), upstream_similarity(a, b, true, upstream_depth)) >
            std::pair(shared_input_score(a, b, false),
                      upstream_similarity(a, b, false, upstream_depth));
    for (std::size_t at = 0; at < ours.size(); ++at) {
      join_producers(ours[at], theirs[swapped ? 1 - at : at]);
    }
    if (is_swappable(a, b)) {
      for (std::size_t at = 0; at < 2; ++at) {
        join_producers(ours[at], theirs[swapped ? at : 1 - at]);
      }
    }
  }

  void join_producers(Port ours, Port theirs) {
    if (ours.node == none || theirs.node == none) return;
    if (counterparts_.of(Reference, ours.node) != none &&
        counterparts_.of(Candidate, theirs.node) != none) {
      return;
    }
    const std::vector<Port> left = path(Reference, ours);
    const std::vector<Port> right = path(Candidate, theirs);
    // Matches the two nodes that fit with the fewest transparent nodes skipped.
    for (std::size_t skipped = 0; skipped + 1 < left.size() + right.size(); ++skipped) {
      for (std::size_t at = skipped < right.size() ? 0 : skipped + 1 - right.size();
           at <= std::min(skipped, left.size() - 1); ++at) {
        const Port& x = left[at];
        const Port& y = right[skipped - at];
        if (x.result != y.result || !can_match(x.node, y.node)) continue;
        counterparts_.join(x.node, y.node, evidence());
        return;
      }
    }
  }

  Counterparts& counterparts_;
  std::map<Name, Sides<std::vector<NodeId>>> nodes_by_name_;
  Sides<std::size_t> batch_norm_counts_{};
  bool looks_further_ = false;
};

}  // namespace

void match_by_structure(Counterparts& counterparts) {
  NeighbourMatcher matcher(counterparts);
  matcher.forwards(false);
  matcher.backwards();
  matcher.by_name();
  matcher.forwards(true);
  matcher.backwards();
  matcher.look_further();
  matcher.forwards(false);
  matcher.backwards();
  matcher.forwards(true);
}

}  // namespace twinlens
