// Keeps unsaved notes and manual pairs on disk, so that they outlive a program that is killed.
#pragma once

#include "core/report/annotations.h"

namespace twinlens {

struct UnsavedWork {
  Notes notes;
  std::vector<Pairing> pairings;
};

// There is one file for each list of models, in the user's data folder.
void keep_unsaved(const std::vector<std::filesystem::path>& models, const UnsavedWork& work);
std::optional<UnsavedWork> recover_unsaved(const std::vector<std::filesystem::path>& models);
void forget_unsaved(const std::vector<std::filesystem::path>& models);

}  // namespace twinlens
