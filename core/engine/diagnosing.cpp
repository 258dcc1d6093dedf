#include "core/engine/diagnosing.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "core/diagnose/findings.h"
#include "core/diagnose/objective.h"
#include "core/diagnose/reuse.h"
#include "core/diagnose/sample_size.h"
#include "core/diagnose/sensitivity.h"
#include "core/engine/float_layers.h"
#include "core/engine/quick_sensitivity.h"

#include "core/base/error.h"
#include "core/diagnose/explanation.h"
#include "core/diagnose/quantizer_faults.h"
#include "core/repair/changes.h"
#include "core/repair/recipe_search.h"
#include "core/results/ranking.h"
#include "core/text/finding_text.h"
#include "core/text/interruption_text.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

constexpr std::chrono::seconds between_interim_reports(1);

void warn_of_chance(Report& report, std::size_t candidate, std::size_t samples) {
  const Comparison& comparison = report.candidates[candidate];
  if (const auto values = too_few_values(report, comparison, samples)) {
    report.warnings.push_back(model_name(comparison.model()) + ": " + chance_text(values));
  }
}

// Runs sweeps for one candidate, and writes what they show into its diagnosis.
class DiagnosisRun {
 public:
  DiagnosisRun(const Study::State& study, const SampleSet& set, const Covered& covered,
               const RunOptions& options, std::size_t candidate, Report& report,
               const Progress& progress)
      : study_(study),
        covered_(covered),
        options_(options),
        candidate_(candidate),
        report_(report),
        comparison_(report.candidates[candidate]),
        objective_(comparison_.diagnosis.origin.objective),
        judged_(judged_outputs(objective_, comparison_.measurements.outputs)),
        swept_(swept_samples(covered.samples, options)),
        sweeps_(study, set, options, candidate, objective_, progress) {}

  void bypass_each_quantizer() {
    const SensitivityRuns runs(comparison_.structure, includes(options_.depth, Depth::Isolation));
    const auto record = [&](const SweepSums& sums, const SweepSums&) {
      Diagnosis& diagnosis = comparison_.diagnosis;
      diagnosis.sensitivity = {sums.samples, output_figures(sums.base),
                               runs.effects(variant_figures(sums))};
      diagnosis.findings = find_causes(comparison_);
      if (sums.samples == swept_.size()) last_interim_ = {};  // What follows may be cancelled.
      show_interim();
    };
    if (covered_.sweeps.empty()) {
      sweeps_.run({}, runs.variants(), "Bypassing each quantizer", swept_, record);
    } else {
      const SweepSums& merged = covered_.sweeps.at(candidate_);
      require_fitting_sums(merged.variants.size() == runs.variants().size());
      record(merged, {});
    }
  }

  void find() {
    if (includes(options_.depth, Depth::Sensitivity)) {
      bypass_each_quantizer();
    } else {
      measure_quick_sensitivity(sweeps_, swept_, report_, comparison_);
      comparison_.diagnosis.findings = find_causes(comparison_);
      last_interim_ = {};
      show_interim();
    }
    comparison_.diagnosis.findings =
        explain_outputs(report_.reference, comparison_,
                        [&](const std::vector<Trial>& trials) { return run_trials(trials); });
    last_interim_ = {};
    if (options_.has_target()) show_interim();
  }

  // On a CPU without VNNI, the x86 engines add pairs of products in 16 bits. That saturates unless
  // the file was made for them, with activations of 7 bits. Running each kernel exactly shows it.
  std::optional<std::string> saturation_warning() {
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
    const SweepSums sums =
        sweeps_.run({}, {exact}, "Checking the int8 kernels", Samples(covered_.samples).first(1));
    const Sqnr real = judge(sums.base);
    const Sqnr unsaturated = judge(sums.variants[0]);
    if (bounded_db(unsaturated) - bounded_db(real) < least_gain_db) return std::nullopt;
    return saturation_text(model, report_.quantized_engine, real, unsaturated);
  }

  void search() {
    int round = 0;
    const auto step = [&](const ChangeSet& base, const std::vector<ChangeSet>& variants) {
      return sweeps_.run(base, variants, fmt::format("Searching for a recipe, step {}", ++round),
                         swept_);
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
    if (objective_.metric) {
      metric = {*objective_.metric, reference_metric(unchanged), options_.target_drop};
    }
    const std::vector<LayerStep> steps = steps_to_choose_from();
    Recipe recipe = search_recipe(steps, start, options_.target_db.value_or(0), measure, metric);
    recipe.samples = swept_.size();
    describe_rest(recipe, steps, study_.sides(candidate_), study_.matchings[candidate_],
                  comparison_.structure);
    if (!recipe.empty()) {
      recipe.too_few_values = too_few_values(report_, comparison_, swept_.size());
    }
    if (swept_.size() < covered_.samples.size()) {
      recipe.check = check(recipe_changes(recipe, steps));
    }
    comparison_.diagnosis.recipe = std::move(recipe);
  }

  void show_interim() {
    const auto now = std::chrono::steady_clock::now();
    if (!options_.interim || now - last_interim_ < between_interim_reports) return;
    last_interim_ = now;
    options_.interim(report_);
  }

 private:
  // A program that was written for --sensitivity's recipes knows only layers in float.
  std::vector<LayerStep> steps_to_choose_from() const {
    constexpr std::size_t most_screened_samples = 32;
    const Models models = study_.sides(candidate_);
    const Matching& matching = study_.matchings[candidate_];
    std::vector<LayerStep> steps = float_layers(models, matching, comparison_.structure);
    if (!includes(options_.depth, Depth::Sensitivity)) {
      add_raising_steps(steps, models, matching, comparison_.structure);
    }
    if (is_worth_ranking(steps) && !comparison_.model().quantizers.empty()) {
      const auto shares = sweeps_.screen(
          comparison_, Probe::Random, swept_.first(std::min(swept_.size(), most_screened_samples)));
      if (shares) add_estimates(steps, *shares, comparison_.structure);
    }
    return steps;
  }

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

  std::vector<OutputFigures> run_trials(const std::vector<Trial>& trials) {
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
    const SweepSums sums = sweeps_.run(
        {}, variants, "Trying remedies",
        swept_.first(std::min(swept_.size(), comparison_.diagnosis.sensitivity.samples)));
    for (std::size_t at = 0; at < variants.size(); ++at) {
      outputs[trial_of[at]] = output_figures(sums.variants[at]);
    }
    return outputs;
  }

  // Measures the recipe on the samples that did not choose it. The best of many layers on a few
  // samples may be no more than the luckiest.
  RecipeCheck check(const ChangeSet& changes) {
    const SweepSums sums = sweeps_.run({}, {changes}, "Checking the recipe",
                                       Samples(covered_.samples).subspan(swept_.size()));
    const Recipe::Point before = point_of(sums.base);
    const Recipe::Point after = point_of(sums.variants[0]);
    return {sums.samples,  before.output, after.output, reference_metric(sums.base),
            before.metric, after.metric};
  }

  const Study::State& study_;
  const Covered& covered_;
  const RunOptions& options_;
  std::size_t candidate_;
  const Report& report_;
  Comparison& comparison_;
  Objective objective_;
  std::vector<std::size_t> judged_;
  Samples swept_;
  CandidateSweeps sweeps_;
  std::chrono::steady_clock::time_point last_interim_;
};

}  // namespace

Samples swept_samples(Samples samples, const RunOptions& options) {
  return {samples.begin(),
          std::ranges::lower_bound(samples, options.sweep_limit == 0 ? none : options.sweep_limit)};
}

void diagnose(const Study::State& study, const SampleSet& set, const Covered& covered,
              const RunOptions& options, std::size_t candidate, Report& report,
              const Progress& progress) {
  const bool finds = includes(options.depth, Depth::Findings);
  const bool may_saturate = study.sides(candidate)[Candidate]->model.uses_quantized_engine &&
                            report.quantized_engine != "qnnpack";
  const std::size_t swept = swept_samples(covered.samples, options).size();
  if (!options.changes.empty() || swept == 0 ||
      (!finds && !options.has_target() && !may_saturate)) {
    return;
  }
  DiagnosisRun run(study, set, covered, options, candidate, report, progress);
  try {
    if (may_saturate && !report.partial) {
      if (auto warning = run.saturation_warning()) report.warnings.push_back(std::move(*warning));
    }
    if (!finds && !options.has_target()) return;
    warn_of_chance(report, candidate, swept);
    run.show_interim();
    if (finds) run.find();
    if (study.deployment(candidate) != nullptr) return;  // A simulation has its own recipe.
    if (options.target_db ||
        (options.target_drop && report.candidates[candidate].diagnosis.origin.objective.metric)) {
      run.search();
    }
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
