#include "core/engine/diagnosing.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "core/analysis/sweep.h"
#include "core/diagnose/findings.h"
#include "core/diagnose/objective.h"
#include "core/diagnose/reuse.h"
#include "core/diagnose/sample_size.h"
#include "core/diagnose/sensitivity.h"
#include "core/engine/float_layers.h"

#include "core/base/error.h"
#include "core/diagnose/explanation.h"
#include "core/diagnose/quantizer_faults.h"
#include "core/engine/task_results.h"
#include "core/repair/changes.h"
#include "core/repair/recipe_search.h"
#include "core/results/ranking.h"
#include "core/text/finding_text.h"
#include "core/text/interruption_text.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

constexpr std::chrono::seconds between_interim_reports(1);

// Unwinds a diagnosis between two samples, when the user has asked for what is finished.
class Interrupted : public Cancelled {};

std::size_t swept_samples(const RunOptions& options, const Report& report) {
  return options.sweep_limit == 0 ? report.samples : std::min(options.sweep_limit, report.samples);
}

void warn_of_chance(Report& report, std::size_t candidate, std::size_t samples) {
  const Comparison& comparison = report.candidates[candidate];
  if (const auto values = too_few_values(report, comparison, samples)) {
    report.warnings.push_back(model_name(comparison.model()) + ": " + chance_text(values));
  }
}

// Runs sweeps for one candidate, and writes what they show into its diagnosis.
class DiagnosisRun {
 public:
  DiagnosisRun(const Study::State& study, const SampleSet& set, const RunOptions& options,
               std::size_t candidate, Report& report, const Progress& progress)
      : study_(study),
        set_(set),
        options_(options),
        candidate_(candidate),
        report_(report),
        comparison_(report.candidates[candidate]),
        progress_(progress),
        objective_(comparison_.diagnosis.origin.objective),
        judged_(judged_outputs(objective_, comparison_.measurements.outputs)),
        count_(swept_samples(options, report)) {}

  void measure_sensitivity() {
    const SensitivityRuns runs(comparison_.structure, includes(options_.depth, Depth::Isolation));
    sweep({}, runs.variants(), "Bypassing each quantizer", 0, count_, [&](const SweepSums& sums) {
      std::vector<OutputFigures> outputs(sums.variants.size());
      std::ranges::transform(sums.variants, outputs.begin(), output_figures);
      Diagnosis& diagnosis = comparison_.diagnosis;
      diagnosis.sensitivity = {sums.samples, output_figures(sums.base), runs.effects(outputs)};
      diagnosis.findings = find_causes(comparison_);
      if (sums.samples == count_) last_interim_ = {};  // What follows may be cancelled.
      show_interim();
    });
    comparison_.diagnosis.findings =
        explain_outputs(report_.reference, comparison_,
                        [&](const std::vector<Trial>& trials) { return run_trials(trials); });
    last_interim_ = {};
    if (options_.has_target()) show_interim();
  }

  // On a CPU without VNNI, the x86 engines add pairs of products in 16 bits. That saturates unless
  // the file was made for them, with activations of 7 bits. Running each kernel exactly shows it.
  std::optional<std::string> saturation_warning() const {
    const ModelInfo& model = comparison_.model();
    ChangeSet exact;
    for (std::size_t at = 0; at < model.quantizers.size(); ++at) {
      const QuantizerInfo& quantizer = model.quantizers[at];
      if (quantizer.kind == QuantizerKind::Kernel && quantizer.grid &&
          !model.nodes[quantizer.nodes[0]].weights.empty()) {
        exact.quantizers[at].range = {quantizer.grid->low(), quantizer.grid->high()};
      }
    }
    if (exact.empty() || std::ranges::any_of(comparison_.pairs(), is_edit, &Pair::status) ||
        sortable_db(worst_output(comparison_)).value_or(noisy_db) >= noisy_db) {
      return std::nullopt;
    }
    const SweepSums sums = sweep({}, {exact}, "Checking the int8 kernels", 0, 1);
    const Sqnr real = judge(sums.base);
    const Sqnr unsaturated = judge(sums.variants[0]);
    if (bounded_db(unsaturated) - bounded_db(real) < least_gain_db) return std::nullopt;
    return saturation_text(model, report_.quantized_engine, real, unsaturated);
  }

  void search() {
    int round = 0;
    const auto step = [&](const ChangeSet& base, const std::vector<ChangeSet>& variants) {
      return sweep(base, variants, fmt::format("Searching for a recipe, step {}", ++round), 0,
                   count_);
    };
    const MeasureVariants measure = [&](const ChangeSet& base,
                                        const std::vector<ChangeSet>& variants) {
      std::vector<Recipe::Point> points;
      for (const auto& outputs : step(base, variants).variants) points.push_back(point_of(outputs));
      return points;
    };
    const SweepSums::Outputs unchanged = step({}, {}).base;
    Recipe::Point start = point_of(unchanged);
    start.weight_bytes = comparison_.model().weight_bytes;
    std::optional<RecipeMetric> metric;
    if (objective_.metric)
      metric = {*objective_.metric, reference_metric(unchanged), options_.target_drop};
    const std::vector<FloatLayer> layers =
        float_layers(study_.sides(candidate_), study_.matchings[candidate_], comparison_.structure);
    Recipe recipe = search_recipe(layers, start, options_.target_db.value_or(0), measure, metric);
    recipe.samples = count_;
    describe_rest(recipe, layers, study_.sides(candidate_), study_.matchings[candidate_]);
    if (!recipe.float_modules.empty()) {
      recipe.too_few_values = too_few_values(report_, comparison_, count_);
    }
    if (count_ < set_.size()) recipe.check = check(recipe, layers);
    comparison_.diagnosis.recipe = std::move(recipe);
  }

  void show_interim() {
    const auto now = std::chrono::steady_clock::now();
    if (!options_.interim || now - last_interim_ < between_interim_reports) return;
    last_interim_ = now;
    options_.interim(report_);
  }

 private:
  Sqnr judge(const SweepSums::Outputs& outputs) const {
    return worst_judged(output_figures(outputs), judged_);
  }

  Recipe::Point point_of(const SweepSums::Outputs& outputs) const {
    const OutputFigures figures = output_figures(outputs);
    Recipe::Point point{.output = worst_judged(figures, judged_)};
    if (objective_.metric) {
      const OutputFigure& figure = figures.at(objective_.output.value_or(0));
      point.metric = figure.metric;
      point.kl_divergence = figure.kl_divergence;
    }
    return point;
  }

  static std::optional<double> reference_metric(const SweepSums::Outputs& outputs) {
    const std::vector<Metric> metrics = metrics_of(outputs.task);
    return metrics.empty() ? std::nullopt : metrics[0].reference;
  }

  std::vector<OutputFigures> run_trials(const std::vector<Trial>& trials) const {
    std::vector<ChangeSet> variants;
    std::vector<std::size_t> trial_of;
    for (std::size_t at = 0; at < trials.size(); ++at) {
      ChangeSet changes;
      try {
        for (const Change& change : trials[at]) {
          resolve_change(change, report_, candidate_, changes);
        }
      } catch (const Error&) {
        continue;
      }
      variants.push_back(std::move(changes));
      trial_of.push_back(at);
    }
    std::vector<OutputFigures> outputs(trials.size());
    if (variants.empty()) return outputs;
    const SweepSums sums = sweep({}, variants, "Trying remedies", 0, count_);
    for (std::size_t at = 0; at < variants.size(); ++at) {
      outputs[trial_of[at]] = output_figures(sums.variants[at]);
    }
    return outputs;
  }

  // Runs the variants on the samples from `begin` up to `end`.
  SweepSums sweep(const ChangeSet& base, const std::vector<ChangeSet>& variants,
                  const std::string& stage, std::size_t begin, std::size_t end,
                  const std::function<void(const SweepSums&)>& after_each_sample = {}) const {
    Sweep runs(study_.sides(candidate_), study_.matchings[candidate_], base, variants,
               sweep_scoring(options_, objective_), progress_);
    SweepSums total;
    for (std::size_t index = begin; index < end; ++index) {
      if (options_.is_interrupted && options_.is_interrupted()) throw Interrupted();
      const std::string text = fmt::format("{}, sample {} of {}", stage, index + 1, end);
      study_.on_sample(set_, index, [&](const StudySample& sample) {
        total.merge(runs.run({sample.inputs[0], sample.inputs[candidate_ + 1]}, sample.examples,
                             index, [&](double share) {
                               progress_.report(text, (static_cast<double>(index) + share) /
                                                          static_cast<double>(end));
                             }));
      });
      if (after_each_sample) after_each_sample(total);
    }
    return total;
  }

  // Measures the recipe on the samples that did not choose it. The best of many layers on a few
  // samples may be no more than the luckiest.
  RecipeCheck check(const Recipe& recipe, const std::vector<FloatLayer>& layers) const {
    ChangeSet in_float;
    for (const FloatLayer& layer : layers) {
      if (std::ranges::count(recipe.float_modules, layer.module) > 0) {
        in_float.float_pairs.insert(layer.pairs.begin(), layer.pairs.end());
      }
    }
    const SweepSums sums = sweep({}, {in_float}, "Checking the recipe", count_, set_.size());
    const Recipe::Point before = point_of(sums.base);
    const Recipe::Point after = point_of(sums.variants[0]);
    return {sums.samples,  before.output, after.output, reference_metric(sums.base),
            before.metric, after.metric};
  }

  const Study::State& study_;
  const SampleSet& set_;
  const RunOptions& options_;
  std::size_t candidate_;
  const Report& report_;
  Comparison& comparison_;
  const Progress& progress_;
  Objective objective_;
  std::vector<std::size_t> judged_;
  std::size_t count_;  // How many samples the sweeps use.
  std::chrono::steady_clock::time_point last_interim_;
};

}  // namespace

void diagnose(const Study::State& study, const SampleSet& set, const RunOptions& options,
              std::size_t candidate, Report& report, const Progress& progress) {
  const bool sweeps = includes(options.depth, Depth::Sensitivity);
  if (!options.changes.empty()) return;
  DiagnosisRun run(study, set, options, candidate, report, progress);
  const bool may_saturate = study.sides(candidate)[Candidate]->model.uses_quantized_engine &&
                            report.quantized_engine != "qnnpack";
  try {
    if (may_saturate && !report.partial) {
      if (auto warning = run.saturation_warning()) report.warnings.push_back(std::move(*warning));
    }
    if (!sweeps && !options.has_target()) return;
    warn_of_chance(report, candidate, swept_samples(options, report));
    run.show_interim();
    if (sweeps) run.measure_sensitivity();
    if (options.target_db || (options.target_drop && !report.partial)) run.search();
  } catch (const Interrupted&) {
    const Comparison& comparison = report.candidates[candidate];
    report.partial = true;
    report.warnings.push_back(interrupted_diagnosis_text(model_name(comparison.model()),
                                                         comparison.diagnosis.sensitivity.samples));
  }
}

void keep_diagnoses(const Report& earlier, Report& report, std::size_t except) {
  for (std::size_t at = 0; at < std::min(earlier.candidates.size(), report.candidates.size());
       ++at) {
    if (at == except || !keep_diagnosis(earlier.candidates[at], report.candidates[at])) continue;
    const Diagnosis& kept = report.candidates[at].diagnosis;
    warn_of_chance(report, at, kept.recipe ? kept.recipe->samples : kept.sensitivity.samples);
  }
}

}  // namespace twinlens
