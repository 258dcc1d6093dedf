// Keeps unsaved notes and manual pairs on disk, so that they survive a crash. There is one recovery
// file for each list of models, in the user's data folder.
#pragma once

#include "core/results/report.h"
#include "core/view/annotations.h"

namespace twinlens {

// What a recovery file holds.
struct UnsavedWork {
  Notes notes;
  std::vector<Pairing> pairings;
};

// Writes the recovery file for these models.
void keep_unsaved(const std::vector<std::filesystem::path>& models, const UnsavedWork& work);
// Reads the recovery file for these models, if there is one.
std::optional<UnsavedWork> recover_unsaved(const std::vector<std::filesystem::path>& models);
// Removes the recovery file for these models.
void forget_unsaved(const std::vector<std::filesystem::path>& models);

}  // namespace twinlens
