#include "ui/session/model_loader.h"

#include <utility>
#include "core/base/printable.h"
#include "core/layout/dot.h"
#include "core/text/deployment_text.h"
#include "ui/paint/text.h"
#include "ui/session/pictures.h"
#include "ui/session/recovery.h"

namespace twinlens {

namespace fs = std::filesystem;

ModelLoader::ModelLoader(Session& session, OpenModels& models, ResultHistory& history,
                         AnalysisRunner& analysis, Autosave& autosave, BackgroundJobs& jobs)
    : session_(session),
      models_(models),
      history_(history),
      analysis_(analysis),
      autosave_(autosave),
      jobs_(jobs),
      graphviz_(std::async(std::launch::async, load_graphviz)) {}

void ModelLoader::open(const OpenRequest& request) {
  jobs_.models.start([this, request](const Progress& progress) -> JobRunner::Completion {
    std::shared_ptr<const Study> study;
    SavedReport saved;
    fs::path report_path;
    OpenRequest setup = request;  // For a saved report, this comes to name the report's models.
    setup.study.decode_picture = decode_picture;
    if (request.files.size() == 1 && is_report_file(request.files[0])) {
      report_path = request.files[0];
      progress.report("Reading " + report_path.filename().string());
      saved = load_report(report_path);
      find_files_beside(report_path, saved.report);
      take_setup(saved.report, setup);
    } else {
      auto [opened, structure] = Study::with_structure(request.files, setup.study, progress);
      study = std::make_shared<const Study>(std::move(opened));
      saved.report = std::move(structure);
    }
    Scene scene = first_scene(std::make_shared<const Report>(std::move(saved.report)),
                              saved.annotations, progress);
    return
        [this, study, report_path, setup, scene = std::move(scene), view = saved.annotations.view] {
          if (!models_.files().empty()) autosave_.discard();
          const std::shared_ptr<const Report>& report = scene.outline().report;
          history_.clear();
          history_.set_baseline(report->has_what_if() || report->example ? nullptr : report);
          models_.replace(study, setup, report_path);
          session_.replace(scene, view);
          recover_and_run(setup);
        };
  });
}

// Recovered manual pairs need the models to be matched again, even if no run was requested.
void ModelLoader::recover_and_run(OpenRequest request) {
  const std::vector<Pairing> pairings = request.study.pairings;
  if (std::optional<UnsavedWork> work = recover_unsaved(without_deployments(models_.setup()))) {
    request.study.pairings = work->pairings;
    session_.add_notes(work->notes);
    emit jobs_.announced("Notes and manual pairs that were never saved have been recovered.");
  }
  if (request.run || request.study.pairings != pairings) analysis_.start({request});
}

void ModelLoader::add_candidates(const Paths& files, const fs::path& inputs) {
  const bool is_first = models_.files().empty();
  OpenRequest request = is_first ? models_.setup() : models_.request_to_repeat(*session_.report());
  request.run |= !inputs.empty();
  if (!inputs.empty()) request.options.samples = {inputs};
  request.files.insert(request.files.end(), files.begin(), files.end());
  if (is_first) {
    open(request);
  } else {
    analysis_.start({.request = request, .rereads = true, .keeps_diagnosis = true});
  }
}

void ModelLoader::add_deployed(std::size_t base, const Deployment& deployment) {
  OpenRequest request = models_.request_to_repeat(*session_.report());
  request.run = true;
  request.options.samples = models_.samples();
  add_deployment(request.files, request.study, base, deployment);
  analysis_.start({.request = request, .rereads = true, .keeps_diagnosis = true});
}

void ModelLoader::reload() {
  if (models_.files().empty()) return;
  analysis_.start({.request = models_.request_to_repeat(*session_.report()), .rereads = true});
}

void ModelLoader::use_rules(const fs::path& rules) {
  OpenRequest request = models_.request_to_repeat(*session_.report());
  request.study.rules = rules;
  analysis_.start({.request = request, .rereads = true});
}

void ModelLoader::rename(const std::vector<std::string>& names) {
  jobs_.models.start([this, names, shown = session_.report()](const Progress& /*progress*/) {
    const auto report = std::make_shared<Report>(*shown);
    report->reference.name = names.at(0);
    for (std::size_t at = 0; at < report->candidates.size(); ++at) {
      report->candidates[at].structure.model.name = names.at(at + 1);
    }
    name_deployments(*report);
    return [this, names, report] {
      models_.set_names(names);
      history_.show({models_.study(), report});
    };
  });
}

void ModelLoader::choose_samples(const SampleSource& samples, const std::string& engine) {
  jobs_.models.start(
      [this, samples, engine, study = models_.study(),
       stops_a_job = jobs_.models.is_busy()](const Progress& progress) -> JobRunner::Completion {
        progress.report("Checking the samples");
        const std::string found =
            study ? counted(study->check_samples(samples), "sample") + " ready" : "Samples chosen";
        return [this, samples, engine, found, stops_a_job] {
          models_.set_samples(samples);
          emit jobs_.announced((stops_a_job ? "The running job was stopped. " : "") + plain(found) +
                               ". Press Run to measure.");
          OpenRequest request = models_.setup();
          if (std::exchange(request.study.quantized_engine, engine) == engine) return;
          analysis_.start({.request = request, .rereads = true});
        };
      });
}

void ModelLoader::choose_inputs(const fs::path& inputs) {
  const SampleSource& now = models_.samples();
  choose_samples({.path = inputs, .pictures = now.pictures, .ignore_padding = now.ignore_padding},
                 models_.setup().study.quantized_engine);
}

}  // namespace twinlens
