// Whether two reports tell of the same models on the same data, as far as their figures show.
#pragma once

#include "core/report/report.h"

namespace twinlens {

// By the histograms of the reference's inputs.
bool has_same_inputs(const Report& a, const Report& b);
// To the precision with which they are shown.
bool has_same_outputs(const Report& a, const Report& b);

// Gives a later run the findings and the recipe of an earlier one, if it is of the same candidate.
void keep_diagnosis(const Comparison& actual, Comparison& supposed);
// For each candidate but one, or `none`, if the samples are the same too. Their warnings come
// along.
void keep_diagnoses(const Report& earlier, Report& report, std::size_t except);

}  // namespace twinlens
