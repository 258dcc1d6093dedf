#include "core/text/repair_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/enum_names.h"
#include "core/base/printable.h"
#include "core/text/metric_text.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

std::string step_places(const RepairStep& step) {
  if (step.places.size() <= 1) return step.places.empty() ? "" : step.places[0];
  return fmt::format("{} and {} more", step.places[0], step.places.size() - 1);
}

std::string growth_text(std::int64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (std::abs(size) < 100) return "none";
  return std::abs(size) < 1e6 ? fmt::format("{:+.1f} kB", size / 1e3)
                              : fmt::format("{:+.1f} MB", size / 1e6);
}

void add_metric_notes(const RepairCheck& check, std::vector<std::string>& notes) {
  for (const Metric& after : check.metrics_after) {
    const auto before = std::ranges::find_if(check.metrics_before, [&](const Metric& each) {
      return each.kind == after.kind && each.output == after.output;
    });
    if (before == check.metrics_before.end()) continue;
    notes.push_back(
        fmt::format("{} goes from {} to {}{}.", capitalised(metric_phrase(after.kind)),
                    metric_value_text(after.kind, before->candidate),
                    metric_value_text(after.kind, after.candidate),
                    after.has_ground_truth
                        ? "; the reference has " + metric_value_text(after.kind, after.reference)
                        : ""));
  }
}

// Empty if no target was given.
std::string targets_text(const Repair& repair) {
  std::string text;
  if (repair.target_db) text = fmt::format("{:g} dB", *repair.target_db);
  if (repair.metric && repair.metric->max_drop) {
    text = fmt::format("{} within {} of the reference's", metric_phrase(repair.metric->kind),
                       metric_amount_text(repair.metric->kind, *repair.metric->max_drop));
  }
  if (repair.max_bytes) {
    text += fmt::format("{}at most {} of weights", text.empty() ? "" : " with ",
                        megabytes_text(*repair.max_bytes));
  }
  return text;
}

}  // namespace

std::string kind_phrase(RepairKind kind) {
  switch (kind) {
    case RepairKind::Ranges:
      return "new ranges";
    case RepairKind::PerChannel:
      return "a scale for each channel";
    case RepairKind::Split:
      return "a scale for each piece";
    case RepairKind::Smoothing:
      return "smoothing";
    case RepairKind::Rounding:
      return "better rounding";
    case RepairKind::Bias:
      return "bias correction";
    case RepairKind::Bits:
      return "more bits";
    case RepairKind::Float:
      break;
  }
  return "float";
}

std::string repair_headline(const Repair& repair) {
  if (!repair.check) return "The repair has not been saved";
  const std::string name = file_name(repair.path);
  if (repair.steps.empty()) {
    return fmt::format(
        "{} is the candidate unchanged, at {}: {}", name, sqnr_text(repair.check->after),
        repair.was_undone ? "the steps that were found made it worse on other samples"
                          : "no step was taken");
  }
  return fmt::format("{} takes the output from {} to {}", name, sqnr_text(repair.check->before),
                     sqnr_text(repair.check->after));
}

std::vector<std::string> repair_notes(const Repair& repair) {
  std::vector<std::string> notes;
  if (repair.check && !repair.steps.empty() && !repair.curve.empty()) {
    add_metric_notes(*repair.check, notes);
    const std::string before = megabytes_text(repair.curve.front().weight_bytes);
    const std::string after = megabytes_text(repair.curve.back().weight_bytes);
    notes.push_back(before == after ? "The weights still take " + after + '.'
                                    : fmt::format("The weights go from {} to {}.", before, after));
  }
  if (const std::string targets = targets_text(repair); repair.check && !targets.empty()) {
    notes.push_back(fmt::format("That {} the target of {}.",
                                repair.reached ? "reaches" : "falls short of", targets));
  }
  if (repair.check) {
    notes.push_back(
        fmt::format("The written file was measured on {} that no step was fitted to or chosen by.",
                    counted(repair.check->samples, "sample")));
  }
  if (repair.was_interrupted) {
    notes.emplace_back("The search was stopped early, so a longer one may do better.");
  }
  return notes;
}

TaskTable steps_table(const Repair& repair) {
  TaskTable table{
      fmt::format("Steps, fitted to {} and measured on {} others",
                  counted(repair.fitting_samples, "sample"), repair.choosing_samples),
      {{"Step", "Changes of one kind that were accepted together."},
       {"Where", "The quantizers that it changes."},
       {"Gain",
        "By how much the outputs' noise falls, or the KL divergence if a metric is the objective."},
       {"Cost", "What it adds to the weights."},
       {"Output SQNR", "Of the worst output, with this step and those above it."}},
      {},
      2};
  if (repair.metric) table.columns.push_back(metric_name(repair.metric->kind));
  for (std::size_t at = 0; at < std::min(repair.curve.size(), repair.steps.size() + 1); ++at) {
    std::vector<std::string> row{"The candidate", "", "", ""};
    if (at > 0) {
      const RepairStep& step = repair.steps[at - 1];
      row = {capitalised(kind_phrase(step.kind)), step_places(step), decibels_text(step.gain_db),
             growth_text(step.bytes)};
    }
    row.push_back(sqnr_text(repair.curve[at].output));
    if (repair.metric) {
      row.push_back(metric_value_text(repair.metric->kind, repair.curve[at].metric));
    }
    table.rows.push_back(std::move(row));
  }
  for (const auto& [kind, reason] : repair.unused_kinds) {
    table.notes.push_back(fmt::format("Not tried: {}, since {}.", hyphenated_name(kind), reason));
  }
  for (const auto& [kind, reason] : repair.failed_steps) {
    table.notes.push_back(
        fmt::format("A step of {} was left out, since it could not be written or run. {}",
                    kind_phrase(kind), reason));
  }
  return table;
}

}  // namespace twinlens
