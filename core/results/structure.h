// The first of the three results: how a candidate's graph and weights correspond to the
// reference's. It depends on the models, and on no sample.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/graph/match_evidence.h"
#include "core/results/change.h"
#include "core/results/difference.h"
#include "core/results/measurement.h"
#include "core/results/model_info.h"
#include "core/results/origin.h"

namespace twinlens {

// How sure the matcher is of a pair.
enum class Confidence : std::uint8_t { High, Medium, Low };

// The names of two tensors that are compared. A name is empty on a side that has no such tensor.
using ValueNames = Sides<std::string>;

// A subgraph of the reference, and the subgraph of the candidate that computes the same quantity.
struct Pair {
  std::string name;                       // Its module, or its module and its main node.
  Metatype metatype = Metatype::Unknown;  // Of its main operator.
  // Both are absent when a model is opened alone.
  std::optional<MatchEvidence> matched_by;
  std::optional<Confidence> confidence;

  Sides<std::vector<std::size_t>> nodes;  // The operators and their quantizers, in order.
  // The operators side by side, the main ones first, with `none` opposite a folded one.
  std::vector<Sides<std::size_t>> operators;
  std::vector<ValueNames> results;  // The tensors at which the two sides are compared.

  std::vector<Difference> differences;
  DiffStatus status = DiffStatus::Same;
  std::optional<Measurement> weight;  // The two effective weights, once they are compared in full.

  // The main operator of one side, or `none` if that side is empty.
  std::size_t main_node(Side side) const { return operators[0][side]; }
};

// A difference in what two models return or leave behind, which belongs to no pair.
struct InterfaceDifference {
  enum class Kind : std::uint8_t {
    OutputName,   // The output has another key in the candidate, which is `name`.
    OutputValue,  // The output is a constant, such as a buffer, and has other values.
    StateUpdate,  // The models update the buffer or the input `name` differently.
  };
  Kind kind = Kind::OutputName;
  std::optional<std::size_t> output;
  std::string name;
};

// A candidate, and how it corresponds to the reference.
struct Structure {
  ModelInfo model;  // The candidate, as its file has it.
  // The what-if. With any change, the weights' figures and all measurements are not the file's.
  std::vector<Change> changes;

  std::vector<Pair> pairs;          // In the reference's order.
  std::vector<ValueNames> outputs;  // The tensors, and then the plain numbers.
  std::vector<std::string>
      output_names;                // Their keys, such as "logits". Empty where there is none.
  std::size_t number_outputs = 0;  // How many of the outputs are plain numbers.
  Sides<std::vector<std::size_t>> unmatched;  // The operators that have no counterpart.
  std::vector<std::size_t> rewired_outputs;   // The outputs that come from another place.
  std::vector<InterfaceDifference> interface_differences;
  bool unrelated = false;  // The models share no weights, and little of their structure.

  // Absent while the weights have only been sampled, since hashing a model reads all of it.
  std::optional<StructureOrigin> origin;
};

// For each node of `model`, which is the model on that side, the index of its pair or `none`.
std::vector<std::size_t> pairs_by_node(const ModelInfo& model, const Structure& structure,
                                       Side side);

// Whether the quantizer rounds the pair's input, and not its result.
inline bool precedes(const QuantizerInfo& quantizer, const Pair& pair, Side side) {
  return quantizer.is_dynamic || quantizer.nodes[0] < pair.main_node(side);
}

// How many pairs differ, nodes are unmatched, and outputs and updates of the state differ,
// together.
std::size_t count_differences(const Structure& structure);

// The pairs with weights that, if kept in float, no longer get this quantizer's rounding.
std::vector<const Pair*> layers_behind(const Structure& structure, std::size_t quantizer);

// The unmatched operators of each side whose results go straight into this pair, in order.
Sides<std::vector<std::size_t>> unmatched_before(const ModelInfo& reference,
                                                 const Structure& structure, std::size_t pair);

}  // namespace twinlens
