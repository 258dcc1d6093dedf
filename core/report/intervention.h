// A change to how a candidate runs. The model itself stays as it is.
#pragma once

#include <map>
#include <optional>
#include <set>
#include "core/report/report.h"

namespace twinlens {

struct Intervention {
  struct Rounding {
    std::optional<int> bits;
    std::optional<std::pair<double, double>> range;

    bool is_bypass() const { return !bits && !range; }
  };

  std::map<std::size_t, Rounding> quantizers;
  // Pairs that run as the reference's do, on inputs that no quantizer has rounded for them.
  std::set<std::size_t> float_pairs;

  bool empty() const { return quantizers.empty() && float_pairs.empty(); }
};

// Those whose main operator lies in the reference's module, or the one of that name.
std::vector<std::size_t> pairs_within(const std::string& module, const Report& report,
                                      std::size_t candidate);
// The same, but throws Error if there is none.
std::vector<std::size_t> pairs_in(const std::string& module, const Report& report,
                                  std::size_t candidate);

// Adds what a user supposes, by name. Throws Error with the bare reason.
void suppose(const Supposition& supposition, const Report& report, std::size_t candidate,
             Intervention& intervention);
// What the candidate's figures were measured under.
Intervention intervention_in(const Report& report, std::size_t candidate);

// Without the earlier ones that it overrides.
void add_supposition(std::vector<Supposition>& hypothesis, Supposition supposition);

// The pairs with weights that are spared this quantizer's rounding if they are kept in float.
std::vector<const Pair*> layers_behind(const Comparison& comparison, std::size_t quantizer);

// "bypassed", "4 bits" or "4 bits, 0 to 6".
std::string rounding_text(const Intervention::Rounding& rounding);

}  // namespace twinlens
