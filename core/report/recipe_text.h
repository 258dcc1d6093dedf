// A recipe, for people and for torchao.
#pragma once

#include <filesystem>
#include <string>
#include "core/report/diagnosis.h"

namespace twinlens {

// "Leave 2 layers in float: ..."
std::string recipe_summary(const Recipe& recipe);

// A module with functions for PT2E and FX mode, and a filter for quantize_().
std::string recipe_python(const Recipe& recipe);

// As JSON where the name ends in .json, and as Python otherwise.
void write_recipe(const Recipe& recipe, const std::filesystem::path& path);

}  // namespace twinlens
