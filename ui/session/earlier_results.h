// Decides which earlier results still hold. No other part of the window judges that.
#pragma once

#include "core/engine/study.h"

namespace twinlens {

// The reports that the window had when a run started. The run's worker thread uses a copy.
struct EarlierResults {
  std::shared_ptr<const Report> baseline;  // The latest report without a what-if. May be null.
  std::shared_ptr<const Report> shown;     // The report on screen.

  // Returns `report` with the earlier diagnoses that still hold for it. The candidate `except` does
  // not get its diagnosis back; pass `none` to leave out no candidate.
  Report with_diagnoses(Report report, std::size_t except) const;

  // A what-if must be compared with figures from the same files, but samples are not watched, and a
  // saved report may be older than its models. If the baseline may be stale, this runs `study`
  // without the what-if. It returns that report if the outputs differ, and null if the baseline
  // still holds. `is_reread` says that the models have just been read from disk.
  std::shared_ptr<const Report> remeasured_baseline(const Report& what_if, bool is_reread,
                                                    const Study& study, RunOptions options,
                                                    const Progress& progress) const;
};

// A value that differs between two different diagnoses. Empty for a report without a diagnosis.
std::string diagnosis_fingerprint(const Report& report);

}  // namespace twinlens
