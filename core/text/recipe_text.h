// A recipe in words, and as Python code.
#pragma once

#include <string>

#include "core/results/diagnosis.h"

namespace twinlens {

// What the recipe does, and how far its figure can be trusted: "To reach 30 dB, leave 2 layers in
// float. ..."
std::string recipe_summary(const Recipe& recipe);

// A Python module that applies the recipe: a function each for PT2E and FX mode, and a filter for
// quantize_().
std::string recipe_python(const Recipe& recipe);

// The modules that the recipe changes. Unless all go into float, each says what becomes of it.
std::vector<std::string> recipe_layers(const Recipe& recipe);

}  // namespace twinlens
