#include "core/fitting/fitter.h"

#include <algorithm>
#include <utility>

#include "core/fitting/proposals.h"

namespace twinlens {
namespace {

// The inputs' products are gathered for as many layers at a time as fit into this.
constexpr std::int64_t most_moment_bytes = std::int64_t{1} << 30U;

}  // namespace

struct Fitter::State {
  State(const Models& models, const Matching& matching)
      : writer((models[Candidate]->model.is_onnx ? onnx_writer : pt2_writer)(*models[Candidate])),
        sites(models, matching, *writer) {}

  // These kinds go by the errors that the plan has left. The others need only the reference's
  // tensors, so an earlier survey serves as long as no tensor has been scaled, and no reader
  // spared, since.
  const Survey& survey_for(RepairKind kind, const Plan& plan, const Basis& basis) {
    const auto scaled_in = [](const Plan& each) {
      return std::ranges::count_if(
          each->quantizers, [](const auto& entry) { return entry.second.factors.defined(); });
    };
    const auto spared_in = [](const Plan& each) {
      return std::ranges::count_if(
          each->quantizers, [](const auto& entry) { return entry.second.spares_float_readers; });
    };
    const bool needs_errors =
        kind == RepairKind::Bias || kind == RepairKind::Bits || kind == RepairKind::Float;
    if (surveyed == plan ||
        (surveyed && !needs_errors && spared_in(surveyed) == spared_in(plan) &&
         (kind != RepairKind::Ranges || scaled_in(surveyed) == scaled_in(plan)))) {
      return survey;
    }
    if (surveyed) survey.drop_changed(sites, *surveyed, *plan);
    surveyed = nullptr;
    Survey known = std::exchange(survey, {});
    Survey added;
    SampleTape tape(sites, basis.goal, recordings, basis.progress);
    SurveyedWeights weights;
    basis.samples("Weighing each quantizer", [&](const Sample& sample, std::size_t index) {
      tape.record(sample, index);
      added.add(tape, sites, *plan, weights, known);
    });
    survey = std::move(added);
    survey.activations.merge(known.activations);
    survey.layers.merge(known.layers);
    surveyed = plan;
    return survey;
  }

  // Whether the activations make so much of the noise that no better weight would show a gain.
  bool drowns_weights(const Plan& plan, const Basis& basis) {
    constexpr double least_share = 0.05;
    const auto drowns = [](const Survey& own) {
      return own.noise_of_weights() < least_share * own.noise();
    };
    // An earlier survey may tell of faults that are mended, so a new one has to confirm it.
    return drowns(survey_for(RepairKind::Rounding, plan, basis)) &&
           drowns(survey_for(RepairKind::Bias, plan, basis));
  }

  void propose_all_rounding(const ProposalBasis& from, const Basis& basis, Proposals& proposals) {
    std::map<NodeId, std::vector<std::int64_t>> batch;
    std::int64_t bytes = 0;
    const auto finish_batch = [&] {
      std::map<NodeId, InputMoments> moments;
      SampleTape tape(sites, basis.goal, recordings, basis.progress);
      basis.samples("Measuring the layers' inputs", [&](const Sample& sample, std::size_t index) {
        tape.record(sample, index);
        for (const auto& [layer, sizes] : batch) moments[layer].add(tape, sites, layer, sizes);
      });
      basis.progress.report("Rounding the weights");
      for (auto& [layer, own] : moments) {
        propose_rounding(from, layer, std::exchange(own, {}), proposals);
      }
      batch.clear();
      bytes = 0;
    };
    for (const auto& [layer, measured] : from.survey.layers) {
      const auto edit = from.plan.weights.find(layer);
      if (!measured.input_energy.defined() ||
          (edit != from.plan.weights.end() &&
           (edit->second.is_compensated || edit->second.is_float()))) {
        continue;
      }
      const at::Tensor weight = sites.reference_weight(layer);
      const std::int64_t columns = weight.numel() / weight.size(0);
      const std::int64_t own = 4 * sites.layers.at(layer).groups * columns * columns;
      if (own > most_moment_bytes) continue;
      if (bytes + own > most_moment_bytes) finish_batch();
      batch[layer] = weight.sizes().vec();
      bytes += own;
    }
    if (!batch.empty()) finish_batch();
  }

  std::unique_ptr<ModelWriter> writer;
  RepairSites sites;
  KeptRecordings recordings;
  Plan surveyed;
  Survey survey;
};

Fitter::Fitter(const Models& models, const Matching& matching)
    : state_(std::make_unique<State>(models, matching)) {}

Fitter::~Fitter() = default;

Plan Fitter::unchanged() { return std::make_shared<const ModelEdits>(); }

Plan Fitter::with(const Plan& plan, std::span<const Proposal> proposals) {
  auto joined = std::make_shared<ModelEdits>(*plan);
  for (const Proposal& proposal : proposals) {
    for (const auto& [index, edit] : proposal.edits->quantizers) joined->quantizers[index] = edit;
    for (const auto& [layer, weight] : proposal.edits->weights) joined->weights[layer] = weight;
    for (const auto& [layer, bias] : proposal.edits->biases) joined->biases[layer] = bias;
  }
  return joined;
}

bool Fitter::has_activations() const { return !state_->sites.activations.empty(); }

std::string Fitter::obstacle_to(RepairKind kind) const {
  const RepairSites& sites = state_->sites;
  const auto any_layer = [&](const auto& holds) {
    return std::ranges::any_of(sites.layers,
                               [&](const auto& entry) { return holds(entry.second); });
  };
  const bool has_grids = std::ranges::any_of(sites.activations, [&](const auto& entry) {
    return sites.quantizer(entry.first).grid.has_value();
  });
  const auto unless = [](bool holds, const char* reason) { return holds ? "" : reason; };
  switch (kind) {
    case RepairKind::Ranges:
      return unless(has_grids || !sites.layers.empty(),
                    "no quantizer has a range that can be written");
    case RepairKind::PerChannel:
      return unless(any_layer([](const LayerSite& site) { return site.format.can_be_per_channel; }),
                    "no weight with one scale can take more");
    case RepairKind::Split:
      return unless(has_grids, "no activation has a fixed range");
    case RepairKind::Smoothing:
      return unless(any_layer([](const LayerSite& site) { return site.input_quantizer != none; }),
                    "no layer's input has a quantizer with one scale");
    case RepairKind::Rounding:
      return unless(any_layer([](const LayerSite& site) { return site.axis.has_value(); }),
                    "no convolution or linear layer has integer weights that can be written");
    case RepairKind::Bias:
      return unless(any_layer([](const LayerSite& site) { return site.format.has_bias; }),
                    "no quantized operator takes a bias of its own");
    case RepairKind::Bits:
      return unless(
          has_grids || any_layer([](const LayerSite& site) { return site.format.can_be_raised; }),
          "no activation has a fixed range, and no weight has fewer than 8 bits");
    case RepairKind::Float:
      break;
  }
  return unless(
      has_grids || any_layer([](const LayerSite& site) { return site.format.can_be_float; }),
      "its kernels take only quantized weights");
}

std::vector<Proposal> Fitter::propose(RepairKind kind, const Plan& plan, const Basis& basis) {
  if (kind == RepairKind::Rounding && state_->drowns_weights(plan, basis)) return {};
  const ProposalBasis from{state_->sites, *plan, state_->survey_for(kind, plan, basis),
                           basis.progress};
  Proposals proposals;
  switch (kind) {
    case RepairKind::Ranges:
      propose_activation_ranges(from, proposals);
      propose_weight_ranges(from, !basis.will_round, proposals);
      break;
    case RepairKind::PerChannel:
      propose_per_channel(from, proposals);
      break;
    case RepairKind::Split:
      propose_splits(from, proposals);
      break;
    case RepairKind::Smoothing:
      propose_smoothing(from, proposals);
      break;
    case RepairKind::Rounding:
      state_->propose_all_rounding(from, basis, proposals);
      break;
    case RepairKind::Bias:
      propose_biases(from, proposals);
      break;
    case RepairKind::Bits:
      propose_wide_activations(from, proposals);
      propose_wide_weights(from, proposals);
      break;
    case RepairKind::Float:
      propose_float_activations(from, proposals);
      propose_float_layers(from, proposals);
      break;
  }
  std::erase_if(proposals,
                [](const Proposal& each) { return !std::isfinite(each.gain) || each.gain <= 0; });
  return proposals;
}

std::vector<Proposal> Fitter::propose_free_float(const Plan& plan, const Basis& basis) {
  const auto has_float_readers = [](const auto& entry) { return entry.second.float_readers > 0; };
  Proposals proposals;
  if (std::ranges::any_of(state_->sites.activations, has_float_readers)) {
    propose_sparing(
        {state_->sites, *plan, state_->survey_for(RepairKind::Split, plan, basis), basis.progress},
        proposals);
  }
  return proposals;
}

double Fitter::estimated_noise() const { return state_->survey.noise(); }

void Fitter::forget_samples() { state_->recordings.clear(); }

std::string Fitter::file_for(const Plan& plan) {
  ModelEdits edits = state_->sites.folded(*plan);
  state_->sites.make_room_for_biases(edits);
  return state_->writer->write(edits);
}

}  // namespace twinlens
