// Checks that a user's what-if can be run.
#pragma once

#include <span>

#include "core/engine/study_state.h"

namespace twinlens {

// Looks up the changes for one candidate. Throws Error, saying which change cannot be made and why.
ChangeSet checked_changes(std::span<const Change> changes, const Study::State& study,
                          const Report& report, std::size_t candidate);

}  // namespace twinlens
