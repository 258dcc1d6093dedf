// What the rules in spellings.cpp, formulas.cpp and attention.cpp share. Each finds the operators
// that one ONNX file or PyTorch model uses for work that another does in a single node.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "core/match/match_graph.h"

namespace twinlens {

// Gives the composite that starts from or ends at this match node, if there is one. Its members
// may be in any order.
using GroupingRule = std::function<std::optional<Composite>(const MatchGraph&, NodeId)>;

// Tries the rule on each match node, and merges the composites. Of two that overlap, the first
// holds.
void apply_rule(MatchGraph& graph, const GroupingRule& rule);

// Whether the match node has this canonical operator, which is given without "aten::".
bool is(const MatchGraph& graph, NodeId id, std::string_view name);

// The producers of the match node's inputs that depend on the sample's values, without repeats.
std::vector<NodeId> varying_inputs(const MatchGraph& graph, NodeId id);

// The match node's only reader, with or without a quantizer between them; otherwise `none`.
NodeId only_reader(const MatchGraph& graph, NodeId id);

// Whether only these match nodes read this one, and the model does not return it.
bool is_read_only_by(const MatchGraph& graph, NodeId id, const std::vector<NodeId>& readers);

// How many elements the node's constant tensor operand has; 0 if it has none.
std::int64_t constant_elements(const MatchGraph& graph, NodeId id);

// The activation or the normalisation that is written out around this operator, such as GELU around
// an erf, if its canonical operator is one of `wanted`.
std::optional<Composite> formula_at(const MatchGraph& graph, NodeId id,
                                    const std::vector<std::string>& wanted);

// How much of what leads into attention belongs to it.
enum class AttentionExtent : std::uint8_t {
  Heads,        // The reshaping into heads and back, and scaling.
  Positions,    // Also whatever else lies after the projections, such as rotary embeddings.
  Projections,  // Also the query, key and value projections.
};

// The attention around this softmax or fused attention.
std::optional<Composite> attention_around(const MatchGraph& graph, NodeId id,
                                          AttentionExtent extent);

}  // namespace twinlens
