#include "core/text/recipe_text.h"

#include <fmt/format.h>
#include "core/base/printable.h"
#include "core/text/finding_text.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

// How far the recipe's figure can be trusted.
std::string reliability_text(const Recipe& recipe) {
  const bool is_empty = recipe.float_modules.empty();
  if (!recipe.check) {
    if (is_empty) return {};
    return " That is on the samples that chose it, so check it on others." +
           (recipe.too_few_values ? ' ' + chance_text(recipe.too_few_values) : "");
  }
  const auto& [samples, before, after] = *recipe.check;
  const std::string change = is_empty
                                 ? "has " + sqnr_text(before)
                                 : "goes from " + sqnr_text(before) + " to " + sqnr_text(after);
  const char* verdict = sortable_db(after) < recipe.target_db ? ", short of the target" : "";
  if (!is_empty && sortable_db(after) <= sortable_db(before)) {
    verdict = ": the recipe does not help there";
  }
  return fmt::format(" That is on the first {}. On {}, the output {}{}.",
                     counted(recipe.samples, "sample"), counted(samples, "other sample"), change,
                     verdict);
}

}  // namespace

std::string recipe_summary(const Recipe& recipe) {
  const std::string outcome = fmt::format("{} with {} of weights", sqnr_text(recipe.result.output),
                                          megabytes_text(recipe.result.weight_bytes));
  const std::string layers = counted(recipe.float_modules.size(), "layer");
  if (!recipe.reached) {
    return fmt::format(
        "No set of float layers was found that reaches {:g} dB. The best, of {}, gives {}.{}",
        recipe.target_db, layers, outcome, reliability_text(recipe));
  }
  if (recipe.float_modules.empty()) {
    return fmt::format("The model reaches {:g} dB as it is: {}.{}", recipe.target_db, outcome,
                       reliability_text(recipe));
  }
  return fmt::format("To reach {:g} dB, leave {} in float. That gives {}.{}", recipe.target_db,
                     layers, outcome, reliability_text(recipe));
}

}  // namespace twinlens
