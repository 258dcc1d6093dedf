// Turns what the command line said into the engine's options.
#include <sstream>

#include "app/commands.h"
#include "app/console.h"
#include "app/metric_flags.h"
#include "core/base/error.h"
#include "core/base/number_text.h"
#include "core/base/output_path.h"
#include "core/base/printable.h"
#include "ui/session/pictures.h"

namespace twinlens {
namespace {

std::pair<std::string, std::string> split_last(const std::string& text, char separator) {
  const std::size_t at = text.rfind(separator);
  return {text.substr(0, at), at == std::string::npos ? "" : text.substr(at + 1)};
}

Requantize parse_smoothing(const std::string& text) {
  const auto [name, value] = split_last(text, '=');
  Requantize change{name};
  std::istringstream entries(value + ',');
  for (std::string entry; std::getline(entries, entry, ',');) {
    const auto [first, second] = split_last(entry, ':');
    const std::optional<std::size_t> channel = parse_number<std::size_t>(first);
    const std::optional<double> divisor = parse_number<double>(second);
    if (!channel || !divisor) {
      fail(
          "--smooth {}: give a quantizer and its channels' divisors, as in --smooth NAME=5:20,9:4.",
          text);
    }
    change.smoothing.push_back({*channel, *divisor});
  }
  return change;
}

// The objective's metric comes first, since a run takes the first of its kind.
void choose_metrics(const Files& files, RunOptions& options) {
  std::vector<MetricChoice>& chosen = options.samples.metrics.chosen;
  for (const std::string& text : files.metrics) chosen.push_back(parse_metric("--metric", text));
  std::optional<MetricChoice> objective;
  if (!files.objective.empty()) objective = parse_metric("--objective", files.objective);
  if (!files.target_drop.empty()) {
    const MetricLimit limit = parse_limit("--target-drop", files.target_drop);
    objective = limit.metric;
    options.target_drop = limit.max_drop;
  }
  if (!objective) return;
  if (!objective->output.empty()) std::erase(chosen, *objective);
  require_metric(options.samples.metrics, *objective);
  options.objective.metric = objective->kind;
}

}  // namespace

bool Files::runs() const {
  return run || !options.samples.is_example() || options.depth != Depth::Accumulated ||
         run_options().has_target() || !options.modules.empty() || !metrics.empty() ||
         !objective.empty() || !run_options().changes.empty() || !deployments().empty();
}

std::vector<Deployment> Files::deployments() const {
  using enum Deployment::Kind;
  std::vector<Deployment> all;
  all.reserve(recorded.size() + 1 + simulated.size());
  for (const std::filesystem::path& dump : recorded) all.push_back({Recorded, dump.string()});
  if (!runtime.empty()) all.push_back({Runtime});
  for (const std::string& type : simulated) all.push_back({Simulated, {}, dtype_named(type)});
  return all;
}

std::vector<std::filesystem::path> Files::paths() const {
  std::vector<std::filesystem::path> all = models;
  if (!models.empty()) all.resize(models.size() + deployments().size(), models.back());
  return all;
}

StudyOptions Files::study_options() const {
  if (names.size() > paths().size()) {
    fail("--name was given {} for {}. Give it once for each model, in their order.",
         counted(names.size(), "time"), counted(paths().size(), "model"));
  }
  for (const std::filesystem::path& library : libraries) load_operators(library);
  StudyOptions result{names, rules,
                      pairs.empty() ? std::vector<Pairing>() : load_report(pairs).report.pairings,
                      decode_picture, engine};
  std::size_t position = models.size();
  for (const Deployment& each : deployments()) result.deployments[position++] = each;
  return result;
}

RunOptions Files::run_options() const {
  RunOptions result = options;
  choose_metrics(*this, result);
  if (((result.has_target() && simulated.empty()) || result.objective.metric) &&
      !includes(result.depth, Depth::Findings)) {
    result.depth = Depth::Sensitivity;
  }
  for (const std::string& name : bypassed) result.changes.emplace_back(BypassQuantizer{name});
  for (const std::string& name : kept_float) result.changes.emplace_back(KeepInFloat{name});
  for (const std::string& text : bits) {
    const auto [name, value] = split_last(text, '=');
    const std::optional<int> count = parse_number<int>(value);
    if (!count) fail("--bits {}: give a quantizer and a number, as in --bits NAME=16.", text);
    result.changes.emplace_back(Requantize{name, count});
  }
  for (const std::string& text : ranges) {
    const auto [name, value] = split_last(text, '=');
    const auto [from, to] = split_last(value, ':');
    const std::optional<double> low = parse_number<double>(from);
    const std::optional<double> high = parse_number<double>(to);
    if (!low || !high) {
      fail("--range {}: give a quantizer and two numbers, as in --range NAME=-1:6.", text);
    }
    result.changes.emplace_back(Requantize{name, {}, ValueRange{*low, *high}});
  }
  for (const std::string& text : smoothed) result.changes.emplace_back(parse_smoothing(text));
  if (!result.changes.empty() &&
      (includes(result.depth, Depth::Quantizers) || result.has_target())) {
    fail(
        "A what-if cannot be diagnosed. Leave out --quantizers, --diagnose, --sensitivity, "
        "--isolation, "
        "--objective and the target, or the what-if.");
  }
  return result;
}

void Files::check_outputs(std::vector<std::filesystem::path> outputs,
                          std::string_view signature) const {
  std::erase(outputs, std::filesystem::path());
  for (std::filesystem::path& path : outputs) {
    if (is_standard_output(path)) path = "/dev/stdout";
    check_not_an_input(path, models);
    check_not_an_input(path, recorded);
    check_not_an_input(path, std::array{options.samples.path, options.samples.labels, rules});
    check_writable(path, signature);
  }
  check_distinct(outputs);
}

}  // namespace twinlens
