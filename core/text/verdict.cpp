#include "core/text/verdict.h"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>

#include <array>
#include "core/base/printable.h"
#include "core/diagnose/error_flow.h"
#include "core/text/deployment_text.h"
#include "core/text/difference_text.h"
#include "core/text/finding_summary.h"
#include "core/text/finding_text.h"
#include "core/text/key_figures.h"
#include "core/text/metric_text.h"
#include "core/text/output_text.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

// An SQNR this far above the doubtful band is good.
constexpr double good_margin_db = 10;

Health health_at(double db, const Bands& bands) {
  if (db < bands.bad) return Health::Bad;
  if (db < bands.doubtful) return Health::Doubtful;
  return db < bands.doubtful + good_margin_db ? Health::Fair : Health::Good;
}

Health worse_of(Health a, Health b) {
  constexpr std::array worst_first{Health::Bad, Health::Doubtful, Health::Fair, Health::Good};
  return std::ranges::find(worst_first, a) < std::ranges::find(worst_first, b) ? a : b;
}

// By the drop as a share of the reference's value, or for PSNR of its squared error. A drop that
// may be chance is not called bad, but a large one is not called good either.
Health health_by(const Metric& metric) {
  const double drop = drop_between(metric.kind, 0, metric.change.value_or(0));
  if (drop <= 0) return Health::Good;
  const double share = metric.kind == MetricKind::Psnr
                           ? std::pow(10, drop / 10) - 1
                           : drop / std::abs(metric.reference.value_or(0));
  if (share >= 0.05) return metric.within_chance == false ? Health::Bad : Health::Doubtful;
  if (share >= 0.01) return metric.within_chance == false ? Health::Doubtful : Health::Fair;
  return metric.within_chance == false && share >= 0.001 ? Health::Fair : Health::Good;
}

// Whether the candidate has other operators or arguments, and not only other numbers or types.
bool is_edited(const Structure& structure) {
  const auto is_structural = [](const Difference& difference) {
    const DifferenceKind kind = kind_of(difference);
    return kind == DifferenceKind::Arguments || kind == DifferenceKind::Shape ||
           kind == DifferenceKind::Operator;
  };
  const auto is_not_a_cast = [&](std::size_t node) {
    return structure.model.nodes[node].metatype != Metatype::Cast;
  };
  return !structure.unmatched[Reference].empty() ||
         std::ranges::any_of(structure.unmatched[Candidate], is_not_a_cast) ||
         std::ranges::any_of(structure.pairs, [&](const Pair& pair) {
           return std::ranges::any_of(pair.differences, is_structural);
         });
}

class VerdictBuilder {
 public:
  VerdictBuilder(const Report& report, const Comparison& comparison, const Bands& bands)
      : report_(report),
        comparison_(comparison),
        structure_(comparison.structure),
        bands_(bands),
        names_(distinct_names(report.reference, comparison.model())) {}

  Verdict build(const Comparison* unchanged) {
    verdict_.figures = key_figures(report_, comparison_);
    if (report_.candidates.empty()) {
      judge_alone();
    } else if (structure_.unrelated) {
      say(Health::Bad, "is unrelated to");
      verdict_.detail = "They share no weights, and little of their structure. Check both files.";
      verdict_.next = NextStep::ShowChanges;
    } else if (report_.samples == 0) {
      judge_structure();
    } else if (comparison_.is_what_if()) {
      judge_outputs();
      describe_what_if(unchanged);
    } else {
      judge_outputs();
      if (comparison_.measurements.device) judge_device();
      point_to_error();
      verdict_.next = next_step();
    }
    if (report_.example) {
      verdict_.headline =
          fmt::format("On example {}{}{}", *report_.example,
                      comparison_.is_what_if() ? ": " : " alone, ", verdict_.headline);
      verdict_.next = NextStep::ShowAllExamples;
    }
    return std::move(verdict_);
  }

 private:
  // Sets the headline to "CANDIDATE relation REFERENCE".
  void say(Health health, std::string_view relation, std::string_view ending = {}) {
    verdict_.health = health;
    verdict_.headline =
        fmt::format("{} {} {}{}", names_[Candidate], relation, names_[Reference], ending);
  }

  void judge_alone() {
    const bool has_run = report_.samples > 0;
    verdict_.headline = model_name(report_.reference) + " is open on its own";
    verdict_.detail = has_run ? "Add a quantized or edited copy to compare it with, or choose "
                                "Analyse > Check a Deployment."
                              : "Run it to see its histograms, or add a copy to compare it with.";
    verdict_.next = has_run ? NextStep::AddCandidate : NextStep::Run;
  }

  void judge_structure() {
    verdict_.next = NextStep::Run;
    verdict_.detail = "The models have not been run, so the effect on the outputs is not known.";
    if (const std::size_t changes = count_differences(structure_); changes > 0) {
      say(Health::Unmeasured, "differs from", " in " + counted(changes, "place"));
    } else if (report_.weights_compared) {
      say(Health::Unmeasured, "has the same graph and weights as");
      verdict_.detail = "The models have not been run.";
    } else {
      say(Health::Unmeasured, "has the same graph as");
      verdict_.detail = "The weights were only sampled, and the models have not been run.";
    }
  }

  // The headline goes by the worst that is true of any output.
  void judge_outputs() {
    const std::vector<Measurement>& outputs = comparison_.measurements.outputs;
    std::optional<double> lowest;
    for (const Measurement& output : outputs) {
      const std::optional<double> db = sortable_db(&worst_part(output));
      if (db && (!lowest || db < lowest)) lowest = db;
    }
    const auto uncompared = std::ranges::find_if(
        outputs, [](const Measurement& each) { return !sortable_db(&each) && !each.agreement; });
    const auto unequal = std::ranges::find_if(outputs, [](const Measurement& each) {
      return !each.sqnr && each.agreement.value_or(1) < 1;
    });
    const auto label = [&](auto output) {
      return capitalised(
          place_label(structure_, {static_cast<std::size_t>(output - outputs.begin())}));
    };
    const Health health = lowest ? health_at(*lowest, bands_) : Health::Good;
    const bool has_nan =
        std::ranges::any_of(outputs, [](const Measurement& each) { return each.mismatched > 0; });
    const bool is_exact = !lowest || (std::isinf(*lowest) && *lowest > 0);
    if (has_nan) {
      say(Health::Bad, "differs from", " by NaN or infinity");
    } else if (health == Health::Bad) {
      say(health, "is far from");
    } else if (health == Health::Doubtful) {
      say(health, "differs noticeably from");
    } else if (outputs.empty()) {
      say(Health::Doubtful, "could not be compared with");
      verdict_.detail = "The models return no tensor and no number.";
    } else if (uncompared != outputs.end()) {
      say(Health::Doubtful, "could not be fully compared with");
      verdict_.detail = fmt::format("{} has no figure: {}.", label(uncompared),
                                    problem_text(uncompared->problem));
    } else if (unequal != outputs.end()) {
      say(Health::Doubtful, "gives other results than");
      verdict_.detail = fmt::format("{} is only {}.", label(unequal), headline(&*unequal));
    } else if (report_.partial) {
      say(Health::Doubtful, "was only partly compared with");
      verdict_.detail = "The run did not finish, so its figures may be incomplete.";
    } else {
      judge_close_outputs(health, is_exact);
    }
    if (!has_nan && !report_.partial && uncompared == outputs.end() &&
        (!is_exact || unequal != outputs.end())) {
      lead_with_metric(health);
    }
  }

  // A faulty kernel is worth knowing of, even if these samples' outputs hide it.
  void judge_device() {
    if (comparison_.diagnosis.findings.empty() || is_poor()) return;
    verdict_.health = Health::Doubtful;
    verdict_.headline += ", but not in every layer";
  }

  // `health` is that of the outputs' SQNR.
  void lead_with_metric(Health health) {
    const Metric* metric = leading_metric(report_, comparison_);
    if (metric == nullptr || !metric->has_ground_truth || !metric->change) return;
    verdict_.health = worse_of(verdict_.health, health_by(*metric));
    std::string& text = verdict_.headline;
    if (metric->change == 0) {
      text = fmt::format("{} has the same {} as {}", names_[Candidate], metric_phrase(metric->kind),
                         names_[Reference]);
    } else {
      text = names_[Candidate] + ' ' + metric_change_phrase(*metric);
    }
    if (metric->change != 0 && metric->within_chance != false) {
      text += metric->within_chance ? ", which is within chance" : ", which may be chance";
    } else if (health_by(*metric) == Health::Good && worse_of(health, Health::Doubtful) == health) {
      text += ", but its outputs differ noticeably";
    }
  }

  // A high SQNR can still change predictions, where the best two scores are close.
  void judge_close_outputs(Health health, bool is_exact) {
    constexpr double least_agreement = 0.99;
    double agreement = 1;
    const Measurements& measurements = comparison_.measurements;
    for (std::size_t at = 0; at < measurements.outputs.size(); ++at) {
      // A metric leaves padding out, so it knows better.
      const auto metric = std::ranges::find(measurements.metrics, at, &Metric::output);
      if (metric == measurements.metrics.end() || metric->kind != MetricKind::Top1Agreement) {
        agreement = std::min(agreement, measurements.outputs[at].top1_agreement.value_or(1));
      } else {
        agreement = std::min(agreement, metric->candidate.value_or(0));
      }
    }
    const char* relation = health == Health::Fair ? "is fairly close to" : "is close to";
    if (agreement < least_agreement) {
      say(Health::Fair, relation,
          fmt::format(", but changes {} of its predictions", percent_text(1 - agreement)));
    } else {
      say(health, is_exact ? "gives the same outputs as" : relation);
    }
  }

  void describe_what_if(const Comparison* unchanged) {
    const std::string now = headline(worst_output(comparison_));
    verdict_.headline = unchanged != nullptr
                            ? fmt::format("With the what-if, the output goes from {} to {}",
                                          headline(worst_output(*unchanged)), now)
                            : "With the what-if, " + verdict_.headline;
    const Metric* metric = leading_metric(report_, comparison_);
    const Metric* before = unchanged != nullptr ? leading_metric(report_, *unchanged) : nullptr;
    if (metric != nullptr && before != nullptr && metric->kind == before->kind) {
      verdict_.headline =
          fmt::format("With the what-if, {} goes from {} to {}", metric_phrase(metric->kind),
                      metric_value_text(before->kind, before->candidate),
                      metric_value_text(metric->kind, metric->candidate));
    }
    verdict_.detail = "Hypothetical figures: " + changes_text(structure_) + '.';
    verdict_.next = NextStep::EndWhatIf;
  }

  bool is_poor() const {
    return verdict_.health == Health::Bad || verdict_.health == Health::Doubtful;
  }

  bool is_diagnosed() const { return comparison_.diagnosis.sensitivity.samples > 0; }

  // A finding is measured at the output, so it outranks what the flow of error only suggests.
  void point_to_error() {
    const std::vector<Finding>& findings = comparison_.diagnosis.findings;
    if (const auto first = std::ranges::find_if(findings, explains_error);
        first != findings.end()) {
      const FindingSummary summary = summary_of(*first, structure_);
      verdict_.finding = static_cast<std::size_t>(first - findings.begin());
      verdict_.detail = summary.place.empty()
                            ? summary.title + '.'
                            : fmt::format("{} at {}.", summary.title, summary.place);
    }
    if (!verdict_.finding &&
        (comparison_.measurements.device || (verdict_.detail.empty() && !is_poor()))) {
      const std::string summary = deployment_summary(comparison_);
      verdict_.detail += (verdict_.detail.empty() || summary.empty() ? "" : " ") + summary;
    }
    if (verdict_.detail.empty() && is_poor()) point_to_pair();
    if (verdict_.detail.empty()) verdict_.detail = basis();
  }

  // A fall from identical tensors has no size in dB, so it is weighed by where it lands.
  void point_to_pair() {
    const Measurements& measurements = comparison_.measurements;
    const auto figure_at = [&](std::size_t pair) {
      return worst_result(measurements.of_pair(pair));
    };
    const std::size_t first = first_sharp_difference(measurements);
    const std::size_t steepest = steepest_drop(measurements);
    if (first != none && (steepest == none || structure_.model.quantizers.empty() ||
                          sortable_db(figure_at(first)) < bands_.doubtful)) {
      const std::string replaced = replaced_text(report_.reference, structure_, first);
      verdict_.pair = first;
      verdict_.detail = replaced.empty()
                            ? fmt::format("The models first differ at {}, with {}.",
                                          structure_.pairs[first].name, headline(figure_at(first)))
                            : fmt::format("The models first differ {}.", replaced);
    } else if (steepest != none) {
      verdict_.pair = steepest;
      verdict_.detail = fmt::format(
          "The SQNR drops most at {}: by {}, to {}.", structure_.pairs[steepest].name,
          drop_text(measurements.of_pair(steepest).drop_db), headline(figure_at(steepest)));
    }
  }

  // What to say where there is no place to point to.
  std::string basis() const {
    std::string text = fmt::format("Measured on {}.", samples_text(report_));
    if (const Metric* metric = leading_metric(report_, comparison_)) {
      if (std::string chance = metric_chance_text(*metric); !chance.empty()) {
        text = std::move(chance);
      }
    }
    if (!output_cautions(structure_).empty()) {
      return text + " Check that both models return the same things in the same order.";
    }
    if (!structure_.interface_differences.empty() ||
        (structure_.model.quantizers.empty() && is_edited(structure_))) {
      return fmt::format("{} The models differ in {}.", text,
                         counted(count_differences(structure_), "place"));
    }
    return is_diagnosed() ? text + ' ' + no_finding_text(comparison_) : text;
  }

  // Whether an operator that cannot be run leaves every output without a figure.
  bool cannot_run() const {
    return (!report_.reference.unrunnable.empty() || !structure_.model.unrunnable.empty()) &&
           std::ranges::all_of(comparison_.measurements.outputs,
                               [](const Measurement& each) { return each.problem.has_value(); });
  }

  NextStep next_step() const {
    const Diagnosis& diagnosis = comparison_.diagnosis;
    const Finding* finding = verdict_.finding ? &diagnosis.findings[*verdict_.finding] : nullptr;
    const bool has_quantizers = !structure_.model.quantizers.empty();
    if (is_device(structure_.model)) {
      return first_reproducible(comparison_) ? NextStep::ExportReproducer : NextStep::Export;
    }
    // Where the error is spread, the fix raises every place, and a search finds a cheaper one.
    if (finding != nullptr && finding->fix && finding->cause != Cause::Spread) {
      return NextStep::TryFix;
    }
    if (diagnosis.recipe && !diagnosis.recipe->empty()) return NextStep::TryRecipe;
    if ((finding != nullptr && finding->cause == Cause::Edited) ||
        (!has_quantizers && is_edited(structure_))) {
      return NextStep::ShowChanges;
    }
    if (!is_diagnosed()) {
      return verdict_.health == Health::Good || cannot_run() ? NextStep::Export
                                                             : NextStep::Diagnose;
    }
    if (!is_poor() || !has_quantizers || diagnosis.recipe) return NextStep::Export;
    if (structure_.model.deployment) return NextStep::Export;
    return is_torchscript(structure_.model) ? NextStep::FindRecipe : NextStep::Repair;
  }

  const Report& report_;
  const Comparison& comparison_;
  const Structure& structure_;
  Bands bands_;
  Sides<std::string> names_;
  Verdict verdict_;
};

}  // namespace

Verdict verdict_of(const Report& report, const Comparison& comparison, const Bands& bands,
                   const Comparison* unchanged) {
  return VerdictBuilder(report, comparison, bands).build(unchanged);
}

}  // namespace twinlens
