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

  // Returns the report of one example with the changed answers of all, from which it was chosen.
  Report with_answers(Report report) const;

  // A what-if must be compared with figures from the same files, but samples are not watched, and a
  // saved report may be older than its models. Unless the baseline has the what-if's origin, this
  // runs `study` without the what-if and returns that report. Otherwise it returns null.
  std::shared_ptr<const Report> remeasured_baseline(const Report& what_if, const Study& study,
                                                    RunOptions options,
                                                    const Progress& progress) const;
};

// A hash that differs between two different diagnoses. It is the default hash for a report in
// which no diagnosis took extra runs.
Hash diagnosis_fingerprint(const Report& report);

}  // namespace twinlens
