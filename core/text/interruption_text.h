// The warnings in the report of a run that was interrupted.
#pragma once

#include <string>

namespace twinlens {

// Says that only the first `done` of the `planned` samples were run.
std::string interrupted_samples_text(std::size_t done, std::size_t planned);

// Says that a model's diagnosis is unfinished, and that its sensitivity sweep covers `swept`
// samples.
std::string interrupted_diagnosis_text(const std::string& model, std::size_t swept);

}  // namespace twinlens
