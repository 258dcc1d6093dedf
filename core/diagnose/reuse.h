// Decides from their origins whether earlier results still hold.
#pragma once

#include "core/results/report.h"

namespace twinlens {

// Whether both reports record their origins, and ran the same models on the same samples. Their
// what-ifs may differ.
bool have_same_origin(const Report& a, const Report& b);

// Gives `later` the diagnosis of `earlier`, if that took extra runs and is of the same files and
// samples, and says whether it did. A what-if gets only the findings and the recipe, since its
// tables would otherwise mix the file's gains with its own figures.
bool keep_diagnosis(const Comparison& earlier, Comparison& later);

}  // namespace twinlens
