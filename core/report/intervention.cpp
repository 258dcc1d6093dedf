#include "core/report/intervention.h"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <tuple>
#include "core/base/error.h"
#include "core/base/module_path.h"

namespace twinlens {
namespace {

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

void suppose(const Supposition& supposition, const Report& report, std::size_t candidate,
             Intervention& intervention) {
  const Comparison& comparison = report.comparison(candidate);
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

Intervention intervention_in(const Report& report, std::size_t candidate) {
  Intervention intervention;
  try {
    for (const Supposition& supposition : report.comparison(candidate).hypothesis) {
      suppose(supposition, report, candidate, intervention);
    }
  } catch (const Error&) {
    return {};  // Only an edited report supposes what is not there.
  }
  return intervention;
}

void add_supposition(std::vector<Supposition>& hypothesis, Supposition supposition) {
  const auto is_overridden = [&](const Supposition& earlier) {
    return earlier.target == supposition.target &&
           (earlier.action == "float") == (supposition.action == "float");
  };
  const auto earlier = std::ranges::find_if(hypothesis, is_overridden);
  if (earlier != hypothesis.end() && supposition.action == "requantize") {
    if (!supposition.bits) supposition.bits = earlier->bits;
    if (!supposition.low) {
      std::tie(supposition.low, supposition.high) = std::tie(earlier->low, earlier->high);
    }
  }
  std::erase_if(hypothesis, is_overridden);
  hypothesis.push_back(std::move(supposition));
}

std::vector<const Pair*> layers_behind(const Comparison& comparison, std::size_t quantizer) {
  const QuantizerInfo& info = comparison.model.quantizers.at(quantizer);
  // A static kernel in float still rounds its result for the kernels that read it.
  if (info.kind == "kernel" && !info.is_dynamic) return {};
  const auto is_own = [&](std::size_t node) { return std::ranges::count(info.nodes, node) > 0; };
  const auto is_behind = [&](const Sides<std::size_t>& row) {
    if (row[Candidate] == none) return false;
    return info.has_own_nodes() ? std::ranges::any_of(comparison.model.nodes[row[Candidate]].inputs,
                                                      is_own, &PortInfo::node)
                                : is_own(row[Candidate]);
  };
  std::vector<const Pair*> layers;
  for (const Pair& pair : comparison.pairs) {
    const std::size_t head = pair.operators[0][Candidate];
    if (std::ranges::any_of(pair.operators, is_behind) && head != none &&
        !comparison.model.nodes[head].weights.empty()) {
      layers.push_back(&pair);
    }
  }
  return layers;
}

std::string rounding_text(const Intervention::Rounding& rounding) {
  if (rounding.is_bypass()) return "bypassed";
  std::string bits = rounding.bits ? fmt::format("{} bits", *rounding.bits) : "";
  if (!rounding.range) return bits;
  return fmt::format("{}{}{:.3g} to {:.3g}", bits, bits.empty() ? "" : ", ", rounding.range->first,
                     rounding.range->second);
}

}  // namespace twinlens
