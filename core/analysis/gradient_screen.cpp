#include "core/analysis/gradient_screen.h"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <deque>

#include "core/analysis/graph_editor.h"
#include "core/analysis/lockstep.h"
#include "core/analysis/reference_gradients.h"
#include "core/analysis/tensor_statistics.h"
#include "core/base/error.h"

namespace twinlens {
namespace {

using Purpose = WatchedRun::Purpose;

// One error of a pair, and the quantizers that make it.
struct Source {
  std::vector<std::size_t> quantizers;
  std::deque<at::Tensor> errors;  // In this sample; one for each round of a loop.
  double linear = 0;
  SquaredEffects squared;

  void add(std::size_t round, const at::Tensor& gradient) {
    if (round >= errors.size() || errors[round].sizes() != gradient.sizes()) return;
    const at::Tensor product = std::exchange(errors[round], gradient.new_empty({0})).mul_(gradient);
    linear += product.nansum().item().toDouble();
    squared.add(product);
  }
};

// A pair that has quantizers.
struct Site {
  Source result;  // The quantizer of its result, if that has nodes of its own.
  Source inner;   // Its other quantizers.
  std::optional<ReferenceSubgraph> subgraph;
  std::size_t rounds = 0;
};

std::map<std::size_t, Site> sites_of(const Models& models, const Matching& matching,
                                     const GraphEditor& editor) {
  std::map<std::size_t, Site> sites;
  const std::vector<Quantizer>& quantizers = models[Candidate]->quantizers;
  for (std::size_t at = 0; at < quantizers.size(); ++at) {
    const Quantizer& quantizer = quantizers[at];
    const std::size_t index = editor.pair_of(quantizer.rounding_node);
    if (index == none || matching.pairs[index].results.empty()) continue;
    const SubgraphPair& pair = matching.pairs[index];
    const ValueId result = pair.results[0][Candidate];
    const bool rounds_result =
        quantizer.has_own_nodes() && quantizer.input != none &&
        (std::ranges::count(quantizer.outputs, result) > 0 || quantizer.rounded == result);
    Site& site = sites[index];
    (rounds_result ? site.result : site.inner).quantizers.push_back(at);
    if (!rounds_result && !site.subgraph && pair.entries) {
      site.subgraph = ReferenceSubgraph::of(models[Reference]->model, *pair.entries,
                                            {pair.results[0][Reference]});
    }
  }
  return sites;
}

}  // namespace

struct GradientScreen::State {
  State(const Models& both, const Matching& pairs, const ScreenGoal& goal, std::vector<double> own,
        const Progress& progress)
      : models(both),
        matching(pairs),
        probe(goal.probe),
        own_noise(std::move(own)),
        reference(models[Reference]->model, goal, tracked_values(), progress),
        candidate(models[Candidate]->graph(),
                  Interpreter(models[Candidate]->model, progress, decoded_weight_budget / 2)) {
    for (const auto& [pair, site] : sites) {
      for (const Side side : both_sides) {
        pair_giving[side][matching.pairs[pair].results[0][side]] = pair;
      }
      if (site.subgraph) candidate.watch({Purpose::Local, pair}, site.subgraph->entries());
      if (site.result.quantizers.empty()) continue;
      const Quantizer& quantizer = models[Candidate]->quantizers[site.result.quantizers[0]];
      candidate.watch({Purpose::Quantizer, pair},
                      {{none, quantizer.input, quantizer.input_reader}});
    }
  }

  std::unordered_set<ValueId> tracked_values() const {
    std::unordered_set<ValueId> values;
    for (const auto& [pair, site] : sites) {
      values.insert(matching.pairs[pair].results[0][Reference]);
    }
    return values;
  }

  void keep_errors(std::size_t pair, const at::Tensor& tensor) {
    Site& site = sites.at(pair);
    const auto reals = [](const at::Tensor& each) { return dense_values(each).to(at::kFloat); };
    at::Tensor unrounded = reals(tensor);
    if (!site.result.quantizers.empty()) {
      const at::Tensor input = candidate.take({Purpose::Quantizer, pair}, 1)[0];
      if (!input.defined() || input.sizes() != tensor.sizes()) return;
      const at::Tensor rounded = unrounded;
      unrounded =
          editor.activated(models[Candidate]->quantizers[site.result.quantizers[0]], reals(input));
      site.result.errors.push_back(rounded.sub(unrounded));
    }
    if (!site.subgraph) return;
    const at::Tensor expected =
        site.subgraph
            ->run(reference.interpreter(),
                  candidate.take({Purpose::Local, pair}, site.subgraph->entries().size()))
            .at(0);
    if (expected.defined() && expected.sizes() == tensor.sizes()) {
      site.inner.errors.push_back(unrounded.sub(reals(expected)));
    }
  }

  Models models;
  const Matching& matching;
  Probe probe;
  std::vector<double> own_noise;
  GraphEditor editor{models, matching};
  std::map<std::size_t, Site> sites = sites_of(models, matching, editor);  // By pair.
  Sides<std::unordered_map<ValueId, std::size_t>> pair_giving;
  ReferenceGradients reference;
  WatchedRun candidate;
  double noise = 0;
};

GradientScreen::GradientScreen(const Models& models, const Matching& matching,
                               const ScreenGoal& goal, std::vector<double> own_noise,
                               const Progress& progress)
    : state_(std::make_unique<State>(models, matching, goal, std::move(own_noise), progress)) {}

GradientScreen::~GradientScreen() = default;

void GradientScreen::add(const Sides<Sample>& sample, std::size_t index) {
  State& state = *state_;
  for (auto& [pair, site] : state.sites) {
    site.rounds = 0;
    site.result.errors.clear();
    site.inner.errors.clear();
  }
  state.reference.forward(sample[Reference], index, [&](ValueId value, const at::Tensor&) {
    Site& site = state.sites.at(state.pair_giving[Reference].at(value));
    return [&site, round = site.rounds++](const at::Tensor& gradient) {
      site.result.add(round, gradient);
      site.inner.add(round, gradient);
    };
  });
  const c10::NoGradGuard no_grad;
  const auto produced = [&](ValueId value, const at::Tensor& tensor) {
    const auto giving = state.pair_giving[Candidate].find(value);
    if (giving != state.pair_giving[Candidate].end()) state.keep_errors(giving->second, tensor);
  };
  state.candidate.start(sample[Candidate], index, {produced});
  state.noise += state.reference.backward(state.candidate.finish());
}

std::vector<std::optional<double>> GradientScreen::shares() const {
  const State& state = *state_;
  std::vector<std::optional<double>> shares(state.own_noise.size());
  double total = state.noise;
  const auto share_out = [&](const Source& source) {
    const double effect = state.probe == Probe::Error ? source.linear : source.squared.noise();
    if (source.squared.examples == 0 || !std::isfinite(effect)) return;
    if (state.probe == Probe::Random) total += effect;
    double own = 0;
    for (const std::size_t at : source.quantizers) own += state.own_noise[at];
    for (const std::size_t at : source.quantizers) shares[at] = effect * state.own_noise[at] / own;
  };
  for (const auto& [pair, site] : state.sites) {
    share_out(site.result);
    share_out(site.inner);
  }
  for (std::optional<double>& share : shares) {
    if (share) share = total > 0 && std::isfinite(total) ? std::clamp(*share / total, 0.0, 1.0) : 0;
  }
  return shares;
}

}  // namespace twinlens
