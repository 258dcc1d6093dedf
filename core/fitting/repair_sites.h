// The places at which a candidate's file can be repaired, each with its counterpart in the
// reference. Every repair is fitted to the reference's tensors, which no quantizer has touched.
#pragma once

#include <vector>

#include "core/fitting/range_search.h"
#include "core/match/match.h"
#include "core/rewrite/model_writer.h"
#include "core/runtime/interpreter.h"
#include "core/runtime/weights.h"

namespace twinlens {

// A layer with a quantized weight.
struct LayerSite {
  std::size_t quantizer = none;  // Of its weight.
  const SubgraphPair* pair = nullptr;
  WeightFormat format;
  NodeId reference = none;
  ValueId reference_input = none;
  // The axis of its input's and its result's channels. Absent unless it sums over input channels.
  std::optional<std::int64_t> axis;
  std::int64_t groups = 1;
  std::size_t input_quantizer = none;  // If that can be changed.
};

// The quantizer of an activation.
struct ActivationSite {
  ValueId reference = none;  // The same tensor in the reference.
  GridFamily family;
  std::vector<NodeId> layers;  // The layer sites that read it.
  // Of its other readers, how many run in float anyway and can be spared it, and how many cannot.
  std::size_t float_readers = 0;
  std::size_t bound_readers = 0;
  bool feeds_a_weight = false;  // Any layer reads it, also one that is no site.
  // The layer that makes the tensor for this quantizer alone, with at most a ReLU between them.
  NodeId producer = none;

  bool feeds_only_layers(bool spares_float_readers = false) const {
    return !layers.empty() && bound_readers == 0 && (float_readers == 0 || spares_float_readers);
  }
};

// The models, the matching and the writer must outlive this.
class RepairSites {
 public:
  RepairSites(const Models& both, const Matching& matching, const ModelWriter& file_writer);

  const Quantizer& quantizer(std::size_t index) const {
    return models[Candidate]->quantizers[index];
  }

  // What a plan makes of a quantizer, or else what it is in the file.
  NewQuantizer state_of(std::size_t index, const ModelEdits& plan) const;
  // The format of a layer's weight under a plan; absent if it is in float.
  std::optional<WeightFormat> format_of(NodeId layer, const ModelEdits& plan) const;

  // The reference's weight and bias, with whatever the candidate has folded in.
  at::Tensor reference_weight(NodeId layer);
  at::Tensor reference_bias(NodeId layer);
  // The weight that the layer would ideally have under a plan, which may have scaled its input.
  at::Tensor ideal_weight(NodeId layer, const ModelEdits& plan);
  // The weight that it has under a plan, as it acts on the unscaled input; and its bias.
  at::Tensor actual_weight(NodeId layer, const ModelEdits& plan);
  at::Tensor actual_bias(NodeId layer, const ModelEdits& plan);
  // The factors by which a plan scales the layer's input channels; undefined if it does not.
  at::Tensor input_factors(NodeId layer, const ModelEdits& plan) const;

  // Whether a plan can scale this quantizer's tensor through the scales of the layer before it.
  bool can_fold(std::size_t index, const ModelEdits& plan) const;
  // The plan as the file gets it: with factors folded wherever they can be.
  ModelEdits folded(ModelEdits plan);
  // Raises the scales of a folded plan's weights wherever a bias would overflow the integer sums.
  void make_room_for_biases(ModelEdits& plan);

  Models models;
  const ModelWriter& writer;
  std::map<NodeId, LayerSite> layers;
  std::map<std::size_t, ActivationSite> activations;  // By quantizer.
  // The activations that must change together, as they share a grid.
  std::vector<std::vector<std::size_t>> units;

 private:
  void add_layer(std::size_t index, const SubgraphPair& pair);
  void add_activation(std::size_t index, ValueId reference, const SubgraphPair* pair);
  NodeId sole_producer(const Quantizer& quantizer) const;
  void find_units();

  const Graph& graph_ = models[Candidate]->graph();
  Readers readers_ = find_readers(graph_);
  Sides<Interpreter> constants_;
};

}  // namespace twinlens
