#include "core/engine/diagnosing.h"

#include <fmt/format.h>
#include <algorithm>
#include <chrono>
#include "core/analysis/recipe_search.h"
#include "core/analysis/sweep.h"
#include "core/engine/model_info.h"
#include "core/report/evidence.h"
#include "core/report/findings.h"

namespace twinlens {
namespace {

constexpr std::chrono::seconds between_interim_reports(1);

std::size_t swept_samples(const RunOptions& options, const Report& report) {
  return options.sweep_limit == 0 ? report.samples : std::min(options.sweep_limit, report.samples);
}

class Diagnosis {
 public:
  Diagnosis(const Study::State& study, const SampleSet& set, const RunOptions& options,
            std::size_t candidate, Report& report, const Progress& progress)
      : study_(study),
        set_(set),
        options_(options),
        candidate_(candidate),
        report_(report),
        comparison_(report.candidates[candidate]),
        progress_(progress),
        models_(study.sides(candidate)),
        matching_(study.matchings[candidate]),
        count_(swept_samples(options, report)) {}

  void measure_sensitivity() {
    std::vector<QuantizerInfo>& quantizers = comparison_.model.quantizers;
    std::vector<Intervention> variants(quantizers.size());
    std::map<std::string, std::size_t> variant_of_group;
    for (std::size_t at = 0; at < quantizers.size(); ++at) {
      variants[at].quantizers[at] = {};
      if (quantizers[at].group.empty()) continue;
      const auto [entry, is_new] =
          variant_of_group.try_emplace(quantizers[at].group, variants.size());
      if (is_new) variants.emplace_back();
      variants[entry->second].quantizers[at] = {};
    }
    const std::size_t first_alone = variants.size();
    if (options_.depth == Depth::Isolation) add_isolations(variants);

    Sweep sweep(models_, matching_, {}, variants, progress_);
    run(sweep, "Bypassing each quantizer", 0, count_, [&](std::size_t done) {
      comparison_.sensitivity_samples = done;
      comparison_.swept_output = sweep.base();
      for (std::size_t at = 0; at < quantizers.size(); ++at) {
        quantizers[at].output_without = sweep.variant(at);
        if (!quantizers[at].group.empty()) {
          quantizers[at].output_without_group =
              sweep.variant(variant_of_group.at(quantizers[at].group));
        }
        if (first_alone < variants.size()) {
          quantizers[at].output_alone = sweep.variant(first_alone + at);
        }
      }
      comparison_.findings = find_causes(comparison_);
      if (done == count_) last_interim_ = {};  // A search may follow, and be cancelled.
      if (done < count_ || options_.target_db) show_interim();
    });
  }

  void search(double target_db) {
    std::optional<Sqnr> as_it_is;
    int round = 0;
    const MeasureVariants measure = [&](const Intervention& base,
                                        const std::vector<Intervention>& variants) {
      Sweep sweep(models_, matching_, base, variants, progress_);
      run(sweep, fmt::format("Searching for a recipe, step {}", ++round), 0, count_);
      if (variants.empty()) as_it_is = sweep.base();
      std::vector<std::optional<Sqnr>> outputs(variants.size());
      for (std::size_t at = 0; at < outputs.size(); ++at) outputs[at] = sweep.variant(at);
      return outputs;
    };
    measure({}, {});
    const std::vector<FloatLayer> layers = float_layers();
    Recipe recipe = search_recipe(
        layers, {0, comparison_.model.weight_bytes, as_it_is.value_or(Sqnr())}, target_db, measure);
    recipe.samples = count_;
    if (!recipe.float_modules.empty()) recipe.caution = chance_text(report_, comparison_, count_);
    if (count_ < set_.size()) recipe.check = check(recipe, layers);
    comparison_.recipe = std::move(recipe);
  }

  void show_interim() {
    const auto now = std::chrono::steady_clock::now();
    if (!options_.interim || now - last_interim_ < between_interim_reports) return;
    last_interim_ = now;
    options_.interim(report_);
  }

 private:
  void run(Sweep& sweep, const std::string& stage, std::size_t begin, std::size_t end,
           const std::function<void(std::size_t)>& after_each = {}) const {
    for (std::size_t index = begin; index < end; ++index) {
      const std::string text = fmt::format("{}, sample {} of {}", stage, index + 1, end);
      study_.on_sample(set_, index, [&](const std::vector<Sample>& samples) {
        sweep.run({samples[0], samples[candidate_ + 1]}, index, [&](double share) {
          progress_.report(text, (static_cast<double>(index) + share) / static_cast<double>(end));
        });
      });
      if (after_each) after_each(index + 1);
    }
  }

  // The best of many layers on a few samples may be no more than the luckiest.
  RecipeCheck check(const Recipe& recipe, const std::vector<FloatLayer>& layers) const {
    Intervention in_float;
    for (const FloatLayer& layer : layers) {
      if (std::ranges::count(recipe.float_modules, layer.module) > 0) {
        in_float.float_pairs.insert(layer.pairs.begin(), layer.pairs.end());
      }
    }
    Sweep sweep(models_, matching_, {},
                in_float.empty() ? std::vector<Intervention>() : std::vector{in_float}, progress_);
    run(sweep, "Checking the recipe", count_, set_.size());
    return {set_.size() - count_, sweep.base().value_or(Sqnr()),
            (in_float.empty() ? sweep.base() : sweep.variant(0)).value_or(Sqnr())};
  }

  // A kernel's weight and its rounding go together: neither can be active alone.
  void add_isolations(std::vector<Intervention>& variants) const {
    const std::vector<Quantizer>& quantizers = models_[Candidate]->quantizers;
    std::vector<const SubgraphPair*> owner(models_[Candidate]->graph().nodes.size());
    for (const SubgraphPair& pair : matching_.pairs) {
      for (const NodeId id : pair.nodes[Candidate]) owner[id] = &pair;
    }
    std::set<const SubgraphPair*> kernels;
    for (const Quantizer& quantizer : quantizers) {
      if (quantizer.kind == QuantizerKind::Kernel) kernels.insert(owner[quantizer.rounder]);
    }
    for (const Quantizer& active : quantizers) {
      Intervention& variant = variants.emplace_back();
      const SubgraphPair* kernel =
          !active.has_own_nodes() && kernels.contains(owner[active.rounder]) ? owner[active.rounder]
                                                                             : nullptr;
      for (std::size_t at = 0; at < quantizers.size(); ++at) {
        const bool stays =
            &quantizers[at] == &active || (kernel != nullptr && !quantizers[at].has_own_nodes() &&
                                           owner[quantizers[at].rounder] == kernel);
        if (!stays) variant.quantizers[at] = {};
      }
    }
  }

  // The modules whose weights the candidate keeps in fewer bytes, or rounds.
  std::vector<FloatLayer> float_layers() const {
    std::set<NodeId> rounded;
    for (const Quantizer& quantizer : models_[Candidate]->quantizers) {
      rounded.insert(quantizer.rounder);
    }
    std::vector<FloatLayer> layers;
    std::map<std::string, std::size_t> index;
    for (std::size_t at = 0; at < matching_.pairs.size(); ++at) {
      const SubgraphPair& pair = matching_.pairs[at];
      const Sides<NodeId>& heads = pair.operators[0];
      const std::string& module = models_[Reference]->graph().nodes[heads[Reference]].module;
      if (module.empty() || !pair.entries ||
          !models_[Reference]->fingerprints.contains(heads[Reference]) ||
          !models_[Candidate]->encodings.contains(heads[Candidate])) {
        continue;
      }
      const auto bytes = [&](Side side) {
        return stored_bytes(
            models_[side]->model.state.at(models_[side]->encodings.at(heads[side]).levels));
      };
      if (bytes(Reference) <= bytes(Candidate) && !rounded.contains(heads[Candidate])) continue;
      const auto [entry, is_new] = index.try_emplace(module, layers.size());
      if (is_new) {
        layers.push_back(
            {module, {}, bytes(Reference) - std::min(bytes(Reference), bytes(Candidate))});
      }
      layers[entry->second].pairs.insert(at);
    }
    return layers;
  }

  const Study::State& study_;
  const SampleSet& set_;
  const RunOptions& options_;
  std::size_t candidate_;
  const Report& report_;
  Comparison& comparison_;
  const Progress& progress_;
  Models models_;
  const Matching& matching_;
  std::size_t count_;
  std::chrono::steady_clock::time_point last_interim_;
};

}  // namespace

void diagnose(const Study::State& study, const SampleSet& set, const RunOptions& options,
              std::size_t candidate, Report& report, const Progress& progress) {
  if (!options.hypothesis.empty() || (options.depth < Depth::Sensitivity && !options.target_db)) {
    return;
  }
  warn_of_chance(report, candidate, swept_samples(options, report));
  Diagnosis diagnosis(study, set, options, candidate, report, progress);
  diagnosis.show_interim();
  if (options.depth >= Depth::Sensitivity) diagnosis.measure_sensitivity();
  if (options.target_db) diagnosis.search(*options.target_db);
}

}  // namespace twinlens
