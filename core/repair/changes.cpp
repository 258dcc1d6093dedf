#include "core/repair/changes.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/module_path.h"
#include "core/base/overloaded.h"
#include "core/diagnose/quantizer_faults.h"
#include "core/results/quantizer_names.h"

namespace twinlens {
namespace {

void check_numbers(const Requantize& change) {
  if (change.bits && (*change.bits < 2 || *change.bits > 16)) fail("give from 2 to 16 bits");
  if (change.range && (change.range->low >= change.range->high ||
                       !std::isfinite(change.range->high - change.range->low))) {
    fail("give the lower end of the range first");
  }
  for (const auto& [channel, divisor] : change.smoothing) {
    if (divisor < 1e-6 || divisor > 1e6 || std::isnan(divisor)) {
      fail("give channel {} a divisor from 0.000001 to 1000000", channel);
    }
    if (std::ranges::count(change.smoothing, channel, &SmoothedChannel::channel) > 1) {
      fail("give channel {} only one divisor", channel);
    }
  }
}

// The quantizer that has this name, of its node or after its layer, and the others in its group.
std::vector<std::size_t> group_named(const std::string& name, const Structure& structure) {
  const ModelInfo& model = structure.model;
  auto named = std::ranges::find(model.quantizers, name, &QuantizerInfo::name);
  if (named == model.quantizers.end()) {
    const std::vector<std::string> names = quantizer_names(model, structure, Candidate);
    named = model.quantizers.begin() + (std::ranges::find(names, name) - names.begin());
  }
  if (named == model.quantizers.end()) {
    fail("there is no quantizer of that name. `compare --quantizers --all` lists them");
  }
  return group_of(model, static_cast<std::size_t>(named - model.quantizers.begin()));
}

bool computes_something(const Pair& pair) {
  return pair.metatype != Metatype::Input && pair.metatype != Metatype::Control &&
         !pair.results.empty();
}

}  // namespace

std::vector<std::size_t> pairs_within(const std::string& module, const Report& report,
                                      std::size_t candidate) {
  const std::vector<Pair>& pairs = report.comparison(candidate).pairs();
  std::vector<std::size_t> inside;
  for (std::size_t at = 0; at < pairs.size(); ++at) {
    const std::string& path = report.reference.nodes[pairs[at].main_node(Reference)].module;
    if (pairs[at].name == module || (!module.empty() && is_in_module(path, module))) {
      inside.push_back(at);
    }
  }
  return inside;
}

std::vector<std::size_t> required_pairs_within(const std::string& module, const Report& report,
                                               std::size_t candidate) {
  std::vector<std::size_t> inside = pairs_within(module, report, candidate);
  if (inside.empty()) {
    fail("{}: has no module or pair \"{}\" that is matched. Name one as the table of pairs does.",
         report.reference.path, module);
  }
  return inside;
}

void resolve_change(const Change& change, const Report& report, std::size_t candidate,
                    ChangeSet& changes) {
  const Structure& structure = report.comparison(candidate).structure;
  const auto bypass = [&](const BypassQuantizer& bypassed) {
    for (const std::size_t at : group_named(bypassed.quantizer, structure)) {
      changes.quantizers[at] = {};
    }
  };
  const auto requantize = [&](const Requantize& wanted) {
    for (const std::size_t at : group_named(wanted.quantizer, structure)) {
      check_numbers(wanted);
      ChangeSet::Rounding& rounding = changes.quantizers[at];
      if (wanted.bits) rounding.bits = wanted.bits;
      if (wanted.range) rounding.range = wanted.range;
      if (!wanted.smoothing.empty()) rounding.smoothing = wanted.smoothing;
    }
  };
  const auto keep_in_float = [&](const KeepInFloat& kept) {
    for (const std::size_t pair : required_pairs_within(kept.module, report, candidate)) {
      if (computes_something(structure.pairs[pair])) changes.float_pairs.insert(pair);
    }
  };
  std::visit(Overloaded{bypass, requantize, keep_in_float}, change);
}

ChangeSet changes_in(const Report& report, std::size_t candidate) {
  ChangeSet changes;
  try {
    for (const Change& change : report.comparison(candidate).structure.changes) {
      resolve_change(change, report, candidate, changes);
    }
  } catch (const Error&) {
    return {};  // Only a report that was edited by hand names something that is not there.
  }
  return changes;
}

void add_change(std::vector<Change>& changes, Change change) {
  const auto is_overridden = [&](const Change& earlier) {
    return target_of(earlier) == target_of(change) &&
           std::holds_alternative<KeepInFloat>(earlier) ==
               std::holds_alternative<KeepInFloat>(change);
  };
  const auto overridden = std::ranges::find_if(changes, is_overridden);
  const auto* earlier =
      overridden == changes.end() ? nullptr : std::get_if<Requantize>(&*overridden);
  if (auto* later = std::get_if<Requantize>(&change); later != nullptr && earlier != nullptr) {
    if (!later->bits) later->bits = earlier->bits;
    if (!later->range) later->range = earlier->range;
    if (later->smoothing.empty()) later->smoothing = earlier->smoothing;
  }
  std::erase_if(changes, is_overridden);
  changes.push_back(std::move(change));
}

std::vector<Change> changes_of(const Recipe& recipe) {
  std::vector<Change> changes;
  changes.reserve(recipe.float_modules.size());
  for (const std::string& module : recipe.float_modules) changes.emplace_back(KeepInFloat{module});
  for (const std::string& name : recipe.eight_bit_quantizers) {
    changes.emplace_back(Requantize{name, 8});
  }
  return changes;
}

}  // namespace twinlens
