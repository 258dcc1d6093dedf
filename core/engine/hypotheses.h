// Checks that what a user supposes can be run.
#pragma once

#include "core/engine/study_state.h"
#include "core/report/intervention.h"

namespace twinlens {

// Throws Error, saying which supposition cannot be made.
Intervention intervention_for(const std::vector<Supposition>& hypothesis, const Study::State& study,
                              const Report& report, std::size_t candidate);

}  // namespace twinlens
