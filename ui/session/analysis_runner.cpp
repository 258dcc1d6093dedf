#include "ui/session/analysis_runner.h"

#include <algorithm>
#include <utility>
#include "core/base/error.h"
#include "ui/session/earlier_results.h"

namespace twinlens {
namespace {

// A saved report opens without its models, so they may be missing when they are first needed.
void require_models(const Paths& files) {
  for (const std::filesystem::path& file : files) {
    if (std::error_code ignored; !exists(file, ignored)) {
      fail("{}: no such file. Put it beside the report, and open that again.", file.string());
    }
  }
}

// The study for the task: the models in memory if there are any, or else those on disk.
std::shared_ptr<const Study> study_for(const AnalysisRunner::Task& task, const Study* in_memory,
                                       const Progress& progress) {
  const OpenRequest& request = task.request;
  if (in_memory != nullptr) {
    return std::make_shared<const Study>(
        in_memory->revised(request.study.names, request.study.pairings, progress));
  }
  if (!task.rereads) require_models(request.files);
  return std::make_shared<const Study>(request.files, request.study, progress);
}

Report with_kept_diagnoses(const AnalysisRunner::Task& task, const EarlierResults& earlier,
                           Report report) {
  if (report.example) return earlier.with_answers(std::move(report));
  const std::size_t renewed = task.keeps_diagnosis ? none : task.request.options.candidate;
  if (!task.keeps_diagnosis && renewed == none) return report;
  return earlier.with_diagnoses(std::move(report), renewed);
}

bool loses_diagnosis(const Report& before, const Report& after) {
  const auto is_diagnosed = [](const Comparison& each) { return each.diagnosis.took_extra_runs(); };
  return std::ranges::count_if(before.candidates, is_diagnosed) >
         std::ranges::count_if(after.candidates, is_diagnosed);
}

}  // namespace

AnalysisRunner::AnalysisRunner(Session& session, OpenModels& models, ResultHistory& history,
                               BackgroundJobs& jobs)
    : session_(session), models_(models), history_(history), jobs_(jobs) {}

void AnalysisRunner::start(const Task& task) {
  if (task.request.files.empty()) return;
  // The job may outlive this object, so only its completions use `this`.
  jobs_.models.start([this, task, runner = &jobs_.models,
                      in_memory = task.rereads ? nullptr : models_.study(),
                      earlier = EarlierResults{history_.baseline(), session_.report()}](
                         const Progress& progress) -> JobRunner::Completion {
    const auto study = study_for(task, in_memory.get(), progress);
    const auto showing = [&](Report report, bool is_final) {
      const ResultHistory::Entry entry{study, std::make_shared<const Report>(std::move(report))};
      return [this, task, entry, is_final] { show_result(task, entry, is_final); };
    };
    if (!task.request.run) {
      return showing(task.compares_weights ? study->diff(progress) : study->structure(), true);
    }
    RunOptions options = task.request.options;
    options.interim = [&](const Report& so_far) {
      runner->post_interim(progress, showing(with_kept_diagnoses(task, earlier, so_far), false));
    };
    Report report = study->run(options, progress);
    const auto fresh = earlier.remeasured_baseline(report, *study, options, progress);
    report = with_kept_diagnoses(task, earlier, std::move(report));
    return [this, fresh, show = showing(std::move(report), true)] {
      renew_baseline(fresh);
      show();
    };
  });
}

void AnalysisRunner::renew_baseline(const std::shared_ptr<const Report>& fresh) {
  if (!fresh) return;
  const bool had_origin =
      history_.baseline() && history_.baseline()->comparison(0).measurements.origin;
  history_.set_baseline(fresh);
  emit jobs_.announced(
      QString(had_origin ? "The models or samples have changed"
                         : "This report does not record which models and samples it used") +
      ", so the figures without the what-if were measured again.");
}

void AnalysisRunner::show_result(const Task& task, const ResultHistory::Entry& entry,
                                 bool is_final) {
  // If candidates were added, the first new candidate is shown.
  Presentation presentation = session_.presentation();
  const std::size_t models_before = models_.files().size();
  if (task.request.files.size() > models_before) presentation.candidate = models_before - 1;

  const bool is_new_simulation =
      is_simulated(entry.report->comparison(presentation.candidate).model()) &&
      entry.report->samples > 0 &&
      (task.request.files.size() > models_before || session_.report()->samples == 0);

  if (task.rereads) history_.clear();
  models_.set_setup(task.request);
  // A diagnosis takes long to make, so neither a run nor the next save may destroy it.
  const bool loses = loses_diagnosis(*session_.report(), *entry.report);
  if (loses) models_.forget_report_path();
  if (task.undo_label.isEmpty() && (!loses || task.rereads)) {
    history_.show(entry);
  } else {
    history_.push(task.undo_label.isEmpty() ? "Run" : task.undo_label, entry);
    if (loses && is_final && !entry.report->example) {
      emit jobs_.announced(
          "These figures have no diagnosis. Edit > Undo brings back the earlier ones.");
    }
  }
  session_.present(presentation);
  // A simulation that has just been added, or run for the first time, shows its headroom.
  if (is_new_simulation) session_.colour_by(ColourBy::Headroom);

  if (task.request.run && is_final) emit ran();
}

void AnalysisRunner::run() { diagnose({}); }

void AnalysisRunner::run_on(const SampleSource& samples) {
  OpenRequest request = models_.request_to_repeat(*session_.report());
  request.run = true;
  request.options.samples = samples;
  start({.request = request, .keeps_diagnosis = true});
}

void AnalysisRunner::compare_weights() {
  start({.request = models_.setup(), .compares_weights = true});
}

void AnalysisRunner::diagnose(const RunOptions& options) {
  if (options.depth != RunOptions().depth) last_diagnosis_ = options;
  OpenRequest request = models_.setup();
  request.run = true;
  request.options.depth = options.depth;
  request.options.modules = options.modules;
  request.options.target_db = options.target_db;
  request.options.target_drop = options.target_drop;
  request.options.objective = options.objective;
  request.options.sweep_limit = options.sweep_limit;
  request.options.candidate = session_.presentation().candidate;
  start({request});
}

}  // namespace twinlens
