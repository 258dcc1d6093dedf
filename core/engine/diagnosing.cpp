#include "core/engine/diagnosing.h"

#include <fmt/format.h>
#include <algorithm>
#include <chrono>
#include <cmath>
#include "core/analysis/recipe_search.h"
#include "core/analysis/sweep.h"
#include "core/base/error.h"
#include "core/base/module_path.h"
#include "core/base/printable.h"
#include "core/engine/model_info.h"
#include "core/report/findings.h"

namespace twinlens {
namespace {

constexpr std::chrono::seconds between_interim_reports(1);
// The noise in fewer numbers swings by decibels from chance alone.
constexpr std::uint64_t fewest_swept_values = 50;

void warn_of_few_values(const RunOptions& options, std::size_t candidate, Report& report) {
  const Comparison& comparison = report.candidates[candidate];
  const Measurement* first =
      comparison.outputs.empty() ? nullptr : comparison.outputs[0].measured();
  const std::size_t swept =
      options.sweep_limit == 0 ? report.samples : std::min(options.sweep_limit, report.samples);
  const std::uint64_t values = first == nullptr ? 0 : first->elements * swept / report.samples;
  if (values == 0 || values >= fewest_swept_values) return;
  report.warnings.push_back(fmt::format(
      "{}: gains and recipes rest on only {}, so a few decibels may be chance. Use more samples.",
      comparison.model.path, counted(values, "output value")));
}

Intervention::Rounding rounding_of(const Supposition& supposition) {
  Intervention::Rounding rounding{supposition.bits};
  if (supposition.bits && (*supposition.bits < 2 || *supposition.bits > 16)) {
    fail("give from 2 to 16 bits");
  }
  if (supposition.low && supposition.high) {
    if (*supposition.low >= *supposition.high ||
        !std::isfinite(*supposition.high - *supposition.low)) {
      fail("give the lower end of the range first");
    }
    rounding.range = {*supposition.low, *supposition.high};
  }
  return rounding;
}

void suppose(const Supposition& supposition, const Report& report, std::size_t candidate,
             Intervention& intervention) {
  const Comparison& comparison = report.candidates[candidate];
  if (supposition.action == "float") {
    for (const std::size_t pair : pairs_in(supposition.target, report, candidate)) {
      const Pair& info = comparison.pairs[pair];
      if (info.metatype != "input" && info.metatype != "control" && !info.results.empty()) {
        intervention.float_pairs.insert(pair);
      }
    }
    return;
  }
  const std::vector<QuantizerInfo>& quantizers = comparison.model.quantizers;
  const auto named = std::ranges::find(quantizers, supposition.target, &QuantizerInfo::name);
  if (named == quantizers.end()) {
    fail("there is no quantizer of that name. `compare --quantizers --all` lists them");
  }
  const Intervention::Rounding rounding = rounding_of(supposition);
  for (std::size_t at = 0; at < quantizers.size(); ++at) {
    if (&quantizers[at] != &*named &&
        (named->group.empty() || quantizers[at].group != named->group)) {
      continue;
    }
    Intervention::Rounding& entry = intervention.quantizers[at];
    const bool adds = supposition.action == "requantize";
    entry = {rounding.bits || !adds ? rounding.bits : entry.bits,
             rounding.range || !adds ? rounding.range : entry.range};
  }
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
        count_(options.sweep_limit == 0 ? set.size() : std::min(options.sweep_limit, set.size())) {}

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
    run(sweep, "Bypassing each quantizer", [&](std::size_t done) {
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
      if (done < count_) show_interim();
    });
  }

  void search(double target_db) {
    std::optional<Sqnr> as_it_is;
    int round = 0;
    const MeasureVariants measure = [&](const Intervention& base,
                                        const std::vector<Intervention>& variants) {
      Sweep sweep(models_, matching_, base, variants, progress_);
      run(sweep, fmt::format("Searching for a recipe, step {}", ++round), [](std::size_t) {});
      if (variants.empty()) as_it_is = sweep.base();
      std::vector<std::optional<Sqnr>> outputs(variants.size());
      for (std::size_t at = 0; at < outputs.size(); ++at) outputs[at] = sweep.variant(at);
      return outputs;
    };
    measure({}, {});
    comparison_.recipe = search_recipe(
        float_layers(), {0, comparison_.model.weight_bytes, as_it_is.value_or(Sqnr())}, target_db,
        measure);
  }

  void show_interim() {
    const auto now = std::chrono::steady_clock::now();
    if (!options_.interim || now - last_interim_ < between_interim_reports) return;
    last_interim_ = now;
    options_.interim(report_);
  }

 private:
  void run(Sweep& sweep, const std::string& stage,
           const std::function<void(std::size_t)>& after_each) const {
    for (std::size_t index = 0; index < count_; ++index) {
      const std::string text = fmt::format("{}, sample {} of {}", stage, index + 1, count_);
      study_.on_sample(set_, index, [&](const std::vector<Sample>& samples) {
        sweep.run({samples[0], samples[candidate_ + 1]}, index, [&](double share) {
          progress_.report(text,
                           (static_cast<double>(index) + share) / static_cast<double>(count_));
        });
      });
      after_each(index + 1);
    }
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
      if (quantizer.kind == Quantizer::Kind::Kernel) kernels.insert(owner[quantizer.rounder]);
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

std::vector<std::size_t> pairs_within(const std::string& module, const Report& report,
                                      std::size_t candidate) {
  const std::vector<Pair>& pairs = report.comparison(candidate).pairs;
  std::vector<std::size_t> inside;
  for (std::size_t at = 0; at < pairs.size(); ++at) {
    const std::string& path = report.reference.nodes[pairs[at].operators[0][Reference]].module;
    if (pairs[at].name == module || (!module.empty() && lies_in(path, module))) {
      inside.push_back(at);
    }
  }
  return inside;
}

std::vector<std::size_t> pairs_in(const std::string& module, const Report& report,
                                  std::size_t candidate) {
  std::vector<std::size_t> inside = pairs_within(module, report, candidate);
  if (inside.empty()) {
    fail("{}: has no module or pair \"{}\" that is matched. Name one as the table of pairs does.",
         report.reference.path, module);
  }
  return inside;
}

Intervention intervention_for(const std::vector<Supposition>& hypothesis, const Study::State& study,
                              const Report& report, std::size_t candidate) {
  Intervention intervention;
  for (const Supposition& supposition : hypothesis) {
    try {
      suppose(supposition, report, candidate, intervention);
      const std::string obstacle =
          obstacle_to(intervention, study.sides(candidate), study.matchings[candidate]);
      if (!obstacle.empty()) fail("{}", obstacle);
    } catch (const Error& error) {
      const std::string_view why = error.what();
      fail("{}: cannot {}: {}{}", report.candidates[candidate].model.path,
           hypothesis_text({&supposition, 1}), why, why.ends_with('.') ? "" : ".");
    }
  }
  return intervention;
}

void diagnose(const Study::State& study, const SampleSet& set, const RunOptions& options,
              std::size_t candidate, Report& report, const Progress& progress) {
  if (!options.hypothesis.empty() || (options.depth < Depth::Sensitivity && !options.target_db)) {
    return;
  }
  warn_of_few_values(options, candidate, report);
  Diagnosis diagnosis(study, set, options, candidate, report, progress);
  diagnosis.show_interim();
  if (options.depth >= Depth::Sensitivity) diagnosis.measure_sensitivity();
  if (options.target_db) diagnosis.search(*options.target_db);
}

}  // namespace twinlens
