#include "core/report/recipe_text.h"

#include <fmt/format.h>
#include "core/base/atomic_file.h"
#include "core/base/printable.h"
#include "core/report/report_json.h"
#include "core/report/wording.h"

namespace twinlens {
namespace {

std::string python_string(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    if (character == '"' || character == '\\') escaped += '\\';
    escaped += character;
  }
  return '"' + printable(escaped) + '"';
}

// How far its figure can be trusted.
std::string standing_text(const Recipe& recipe) {
  const bool is_empty = recipe.float_modules.empty();
  if (!recipe.check) {
    if (is_empty) return {};
    return " That is on the samples that chose it, so check it on others." +
           (recipe.caution.empty() ? "" : ' ' + recipe.caution);
  }
  const auto& [samples, before, after] = *recipe.check;
  const std::string change = is_empty
                                 ? "has " + sqnr_text(before)
                                 : "goes from " + sqnr_text(before) + " to " + sqnr_text(after);
  const char* verdict = standing(after) < recipe.target_db ? ", short of the target" : "";
  if (!is_empty && standing(after) <= standing(before)) {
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
        recipe.target_db, layers, outcome, standing_text(recipe));
  }
  if (recipe.float_modules.empty()) {
    return fmt::format("The model reaches {:g} dB as it is: {}.{}", recipe.target_db, outcome,
                       standing_text(recipe));
  }
  return fmt::format("To reach {:g} dB, leave {} in float. That gives {}.{}", recipe.target_db,
                     layers, outcome, standing_text(recipe));
}

std::string recipe_python(const Recipe& recipe) {
  std::string modules;
  for (const std::string& module : recipe.float_modules) {
    modules += "    " + python_string(module) + ",\n";
  }
  return fmt::format(R"py({}

import torch

FLOAT_MODULES = [
{}]


def leave_in_float(quantizer):
    """For PT2E: prepare_pt2e(exported, leave_in_float(X86InductorQuantizer().set_global(...)))"""
    for name in FLOAT_MODULES:
        quantizer.set_module_name_qconfig(name, None)
    return quantizer


def map_to_float(mapping):
    """For FX mode: prepare_fx(model, map_to_float(get_default_qconfig_mapping()), inputs)"""
    for name in FLOAT_MODULES:
        mapping.set_module_name(name, None)
    return mapping


def filter_fn(module, name):
    """For quantize_(model, config, filter_fn=filter_fn)"""
    return isinstance(module, torch.nn.Linear) and name not in FLOAT_MODULES
)py",
                     python_string(recipe_summary(recipe)), modules);
}

void write_recipe(const Recipe& recipe, const std::filesystem::path& path) {
  write_file(path, path.extension() == ".json" ? recipe_json(recipe) : recipe_python(recipe));
}

}  // namespace twinlens
