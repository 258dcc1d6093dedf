#include "ui/session/open_models.h"

#include <algorithm>
#include <utility>
#include "ui/paint/text.h"
#include "ui/session/job_runner.h"

namespace twinlens {
namespace {

namespace fs = std::filesystem;

// A model is written in many steps, so a change is reported only once the writes have paused.
constexpr int milliseconds_without_writes = 400;

// The request without the options that apply to one run only.
OpenRequest lasting_part(const OpenRequest& request) {
  return {.files = request.files,
          .options = {.samples = request.options.samples, .threads = request.options.threads},
          .study = request.study};
}

}  // namespace

OpenModels::OpenModels() {
  write_delay_.setSingleShot(true);
  write_delay_.setInterval(milliseconds_without_writes);
  connect(&watcher_, &QFileSystemWatcher::fileChanged, &write_delay_, qOverload<>(&QTimer::start));
  connect(&write_delay_, &QTimer::timeout, this, &OpenModels::check_disk);
}

OpenRequest OpenModels::request_to_repeat(const Report& report) const {
  OpenRequest request = setup_;
  request.run = report.samples > 0;
  if (request.run) request.options.samples = report.source;
  const auto has_local = [](const Comparison& each) { return each.measurements.has_local(); };
  if (std::ranges::any_of(report.candidates, has_local)) request.options.depth = Depth::Local;
  return request;
}

void OpenModels::replace(std::shared_ptr<const Study> study, const OpenRequest& request,
                         const fs::path& report_path) {
  free_in_background(std::exchange(study_, std::move(study)));
  setup_ = lasting_part(request);
  watch(study_ ? files() : Paths());
  set_report_path(report_path);
}

void OpenModels::set_study(std::shared_ptr<const Study> study,
                           const std::vector<Pairing>& pairings) {
  free_in_background(std::exchange(study_, std::move(study)));
  setup_.study.pairings = pairings;
  emit changed();
}

void OpenModels::set_samples(const SampleSource& samples) {
  setup_.options.samples = samples;
  emit changed();
}

void OpenModels::set_report_path(const fs::path& path) {
  report_path_ = path;
  emit changed();
}

void OpenModels::set_setup(const OpenRequest& request) {
  setup_ = lasting_part(request);
  watch(files());
}

void OpenModels::watch(const Paths& paths) {
  if (!watcher_.files().isEmpty()) watcher_.removePaths(watcher_.files());
  for (const fs::path& path : paths) watcher_.addPath(path_text(path));
}

void OpenModels::check_disk() {
  if (!study_) return;
  for (const fs::path& path : study_->changed_files()) {
    watcher_.addPath(path_text(path));  // A file that is replaced loses its watch.
    emit changed_on_disk(plain(path.string()));
  }
}

}  // namespace twinlens
