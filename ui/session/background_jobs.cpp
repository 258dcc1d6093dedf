#include "ui/session/background_jobs.h"

#include <algorithm>

namespace twinlens {

BackgroundJobs::BackgroundJobs(Session& session) : session_(session) {
  for (const JobRunner* runner : all()) {
    connect(runner, &JobRunner::failed, this, &BackgroundJobs::failed);
  }
}

std::array<const JobRunner*, 4> BackgroundJobs::all() const {
  return {&models, &exports, &saves, &session_.layout_jobs()};
}

bool BackgroundJobs::is_busy() const { return std::ranges::any_of(all(), &JobRunner::is_busy); }

void BackgroundJobs::cancel() {
  models.cancel();
  exports.cancel();
  session_.cancel_layout();
}

}  // namespace twinlens
