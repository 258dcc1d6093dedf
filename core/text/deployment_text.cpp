#include "core/text/deployment_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include <map>
#include "core/base/printable.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

bool is_runtime(const ModelInfo& model) {
  return model.deployment && model.deployment->kind == Deployment::Kind::Runtime;
}

// "a, b, c and 4 more"
std::string some_of(std::span<const std::string> names) {
  constexpr std::size_t most_named = 3;
  if (names.size() <= most_named) return fmt::format("{}", fmt::join(names, ", "));
  return fmt::format("{} and {} more", fmt::join(names.first(most_named), ", "),
                     names.size() - most_named);
}

const char* level_name(OptimisationLevel level) {
  constexpr std::array names{"ORT_DISABLE_ALL", "ORT_ENABLE_BASIC", "ORT_ENABLE_EXTENDED",
                             "ORT_ENABLE_ALL"};
  return names.at(static_cast<std::size_t>(level));
}

std::string stretch_figure(const Stretch& stretch) {
  return stretch.mismatched > 0 ? "NaN/inf" : sqnr_text(stretch.sqnr);
}

TaskTable stretches_table(const DeviceCheck& check, std::size_t most_rows) {
  TaskTable table{"The device against its file",
                  {{"Tensor", "The model's name for the device's tensor."},
                   figure::device_sqnr,
                   figure::tolerated,
                   figure::follows}};
  std::vector<const Stretch*> order;
  order.reserve(check.stretches.size());
  for (const Stretch& stretch : check.stretches) order.push_back(&stretch);
  // Those that do not follow stay in the order in which they run.
  std::ranges::stable_sort(order, {}, [](const Stretch* each) {
    return std::pair(each->follows, each->follows ? sortable_db(each->sqnr) : 0);
  });
  for (const Stretch* each : std::span(order).first(std::min(order.size(), most_rows))) {
    table.rows.push_back({each->value, stretch_figure(*each),
                          each->tolerated.db ? sqnr_text(each->tolerated) : "",
                          each->follows ? "yes" : "no"});
  }
  table.notes = dump_notes(check);
  return table;
}

std::string runtime_summary(const DeviceCheck& check, bool differs) {
  if (differs) return "ONNX Runtime differs from the file by more than rounding explains.";
  if (check.saturating.empty()) return "ONNX Runtime computes what the file says, up to rounding.";
  // A kernel that saturates may be the same one with and without the optimisations.
  return fmt::format(
      "ONNX Runtime's optimisations change only the rounding, but {} would saturate on a CPU "
      "without VNNI.",
      counted(check.saturating.size(), "layer"));
}

}  // namespace

void name_deployments(Report& report) {
  std::map<std::string, std::string> names{{report.reference.path, model_name(report.reference)}};
  for (Comparison& comparison : report.candidates) {
    ModelInfo& model = comparison.structure.model;
    const std::string& file = names.emplace(model.path, model_name(model)).first->second;
    if (!model.deployment || !model.name.empty()) continue;
    const std::optional<DType>& dtype = model.deployment->dtype;
    model.name = dtype ? fmt::format("{} in {}", file, dtype_name(*dtype))
                       : file + (is_runtime(model) ? " in ONNX Runtime" : " on the device");
  }
}

std::string headroom_text(const Headroom& headroom) {
  const double factor = headroom.factor();
  if (factor > 1e6 || !(factor > 0)) return factor > 0 ? "ample" : "none";
  // It is rounded down, so that a tensor that overflows never shows 1×.
  const int decimals = std::clamp(1 - static_cast<int>(std::floor(std::log10(factor))), 0, 12);
  const double unit = std::pow(10, -decimals);
  return fmt::format("{:.{}f}×", std::floor(factor / unit) * unit, decimals);
}

std::vector<std::size_t> tightest_pairs(const Measurements& measurements) {
  std::vector<std::size_t> pairs;
  for (std::size_t at = 0; at < measurements.pairs.size(); ++at) {
    if (measurements.pairs[at].headroom) pairs.push_back(at);
  }
  std::ranges::stable_sort(pairs, std::greater(), [&](std::size_t at) {
    const Headroom own = measurements.pairs[at].headroom.value_or(Headroom());
    return std::tuple(own.overflows(), own.vanishes, own.peak);
  });
  return pairs;
}

std::string deployment_summary(const Comparison& comparison) {
  const Measurements& measurements = comparison.measurements;
  if (const std::optional<DeviceCheck>& check = measurements.device) {
    const std::size_t count = check->stretches.size();
    if (count == 0) return "None of its tensors could be checked against the file.";
    const auto differing = std::ranges::count(check->stretches, false, &Stretch::follows);
    if (is_runtime(comparison.model())) return runtime_summary(*check, differing > 0);
    if (differing > 0) {
      return fmt::format("{} of {} recorded {} not follow from the file.", differing, count,
                         differing == 1 ? "tensors does" : "tensors do");
    }
    if (!check->unmatched.empty()) {
      return fmt::format("The file explains {} of the device, but {} matched nothing in it.",
                         counted(count, "tensor"), check->unmatched.size());
    }
    return fmt::format("The device computes what the file says, up to rounding, in the {}.",
                       counted(count, "recorded tensor"));
  }
  const std::vector<std::size_t> pairs = tightest_pairs(measurements);
  if (pairs.empty()) return {};
  const Headroom tightest = measurements.pairs[pairs[0]].headroom.value_or(Headroom());
  const std::string& name = comparison.pairs()[pairs[0]].name;
  if (tightest.overflows() || tightest.vanishes) {
    const std::optional<Recipe>& recipe = comparison.diagnosis.recipe;
    return fmt::format(
        "Values {} at {}{}.", tightest.overflows() ? "overflow" : "vanish", name,
        recipe && recipe->reached && recipe->empty() ? ", but the output does not suffer" : "");
  }
  return fmt::format("Nothing overflows on these samples. The largest value is {:.5g}, at {}.",
                     tightest.peak, name);
}

std::vector<std::string> dump_notes(const DeviceCheck& check) {
  std::vector<std::string> notes;
  const auto add = [&](bool RecordedTensor::* flag, const char* how) {
    const auto count = static_cast<std::size_t>(std::ranges::count(check.tensors, true, flag));
    if (count == 0) return;
    notes.push_back(
        fmt::format("{} {} {}.", counted(count, "tensor"), count == 1 ? "was" : "were", how));
  };
  add(&RecordedTensor::is_by_content, "matched by content, and not by name");
  add(&RecordedTensor::is_channels_last, "recorded with the channels last");
  add(&RecordedTensor::is_dequantized, "dequantized with the model's scales");
  return notes;
}

std::vector<std::string> device_warnings(const Comparison& comparison) {
  const DeviceCheck check = comparison.measurements.device.value_or(DeviceCheck());
  const ModelInfo& model = comparison.model();
  std::vector<std::string> warnings;
  if (!check.unmatched.empty()) {
    warnings.push_back(fmt::format(
        "{}: {} matched nothing in the model, by name or by content, and went unchecked: {}.",
        model.deployment.value_or(Deployment()).dump, counted(check.unmatched.size(), "tensor"),
        some_of(check.unmatched)));
  }
  if (!check.saturating.empty()) {
    warnings.push_back(fmt::format(
        "{}: on x86 without VNNI, 8-bit products would saturate in {}. The worst is {}, at about "
        "{:.0f} dB. For such CPUs, quantize with reduce_range=True.",
        model.path, counted(check.saturating.size(), "layer"), check.saturating[0].node,
        check.saturating[0].sqnr_db));
  }
  return warnings;
}

TaskTable deployment_table(const Comparison& comparison, std::size_t most_rows) {
  const Measurements& measurements = comparison.measurements;
  if (measurements.device) return stretches_table(*measurements.device, most_rows);
  TaskTable table{"Least headroom", {{"Pair", "The layer."}, figure::peak, figure::headroom}};
  const std::vector<std::size_t> pairs = tightest_pairs(measurements);
  for (const std::size_t at : std::span(pairs).first(std::min(pairs.size(), most_rows))) {
    const Headroom own = measurements.pairs[at].headroom.value_or(Headroom());
    table.rows.push_back({comparison.pairs()[at].name, fmt::format("{:.5g}", own.peak),
                          own.vanishes && !own.overflows() ? "vanishes" : headroom_text(own)});
  }
  return table;
}

std::string device_evidence(const DeviceEvidence& evidence) {
  const Stretch& stretch = evidence.stretch;
  if (stretch.mismatched > 0) {
    return fmt::format("It gives NaN or infinity in {}, where the file does not.",
                       counted(stretch.mismatched, "element"));
  }
  return fmt::format("{}, its SQNR against the file is {}. Rounding alone would leave at least {}.",
                     evidence.is_input ? "As recorded" : "On the same inputs",
                     sqnr_text(stretch.sqnr), sqnr_text(stretch.tolerated));
}

std::string device_message(const DeviceEvidence& evidence, const ModelInfo& model) {
  const std::string figures = device_evidence(evidence);
  if (evidence.is_input) {
    return fmt::format("The device was given another {} than the samples hold. {}", evidence.place,
                       figures);
  }
  if (!is_runtime(model)) {
    return fmt::format("The device computes {} differently from the file. {}", evidence.place,
                       figures);
  }
  if (!evidence.level) {
    return fmt::format(
        "ONNX Runtime computes the output {} differently from the file, but no stretch does when "
        "it "
        "is cut out. {}",
        evidence.stretch.value, figures);
  }
  return fmt::format("From {} on, ONNX Runtime computes {} differently from the file{}. {}",
                     level_name(*evidence.level), evidence.place,
                     evidence.kernels.empty() ? "" : ", as " + some_of(evidence.kernels), figures);
}

std::string device_advice(const DeviceEvidence& evidence, const ModelInfo& model) {
  if (evidence.is_input) {
    return "Check the preprocessing on the device, and the order of the samples.";
  }
  if (!is_runtime(model)) {
    return evidence.stretch.mismatched > 0
               ? "If the device computes in float16, keep this stretch in float32 there."
               : "Run this stretch in float32 or on the CPU, and send the vendor a reproducer. If "
                 "the "
                 "device quantizes the model, check it against the quantized file.";
  }
  if (evidence.level == OptimisationLevel::Disabled) {
    return "It differs with every optimisation off, so try another release of ONNX Runtime.";
  }
  if (!evidence.level) {
    return "Try a lower graph_optimization_level, or another release of ONNX Runtime.";
  }
  return fmt::format(
      "Set graph_optimization_level to {}, or change the model so that these nodes are not fused.",
      level_name(static_cast<OptimisationLevel>(static_cast<int>(*evidence.level) - 1)));
}

std::string range_evidence(const RangeEvidence& evidence) {
  const char* what = evidence.is_in_weight ? "weight" : "result";
  const Headroom& headroom = evidence.headroom;
  const std::string_view type = dtype_name(evidence.dtype);
  if (headroom.overflows()) {
    return fmt::format("Its {} reaches {:.5g}, and {} ends at {:.5g}.", what, headroom.peak, type,
                       headroom.limit);
  }
  return headroom.vanishes
             ? fmt::format("Its {} is at most {:.3g}, which {} rounds to little or nothing.", what,
                           headroom.peak, type)
             : fmt::format("Its {} is always positive, but {} rounds its smallest values to zero.",
                           what, type);
}

bool has_reproducer(const Finding& finding, const ModelInfo& model) {
  const auto* evidence = std::get_if<DeviceEvidence>(&finding.evidence);
  return evidence != nullptr && is_device(model) && !evidence->is_input &&
         (evidence->level || !is_runtime(model));
}

std::optional<std::size_t> first_reproducible(const Comparison& comparison) {
  const std::vector<Finding>& findings = comparison.diagnosis.findings;
  for (std::size_t at = 0; at < findings.size(); ++at) {
    if (has_reproducer(findings[at], comparison.model())) return at;
  }
  return std::nullopt;
}

}  // namespace twinlens
