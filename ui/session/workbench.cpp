#include "ui/session/workbench.h"

#include <QClipboard>
#include <QFile>
#include <QGuiApplication>
#include <QImage>

#include "core/base/atomic_file.h"
#include "core/base/error.h"
#include "core/base/printable.h"
#include "ui/paint/text.h"

namespace twinlens {
namespace {

namespace fs = std::filesystem;

// A model is written in many steps; the offer to reload waits for the last.
constexpr int milliseconds_to_settle = 400;

Paths models_of(const Report& report) {
  Paths paths{report.reference.path};
  for (const Comparison& comparison : report.candidates) paths.emplace_back(comparison.model.path);
  return paths;
}

}  // namespace

QString path_text(const fs::path& path) { return QFile::decodeName(path.c_str()); }

fs::path text_path(const QString& text) { return QFile::encodeName(text).toStdString(); }

Workbench::Workbench(Session& session)
    : session_(session), model_lane_(this), export_lane_(this), save_lane_(this) {
  settling_.setSingleShot(true);
  settling_.setInterval(milliseconds_to_settle);
  connect(&watcher_, &QFileSystemWatcher::fileChanged, &settling_, qOverload<>(&QTimer::start));
  connect(&settling_, &QTimer::timeout, this, &Workbench::check_disk);
}

void Workbench::check_disk() {
  if (!study_) return;
  for (const fs::path& path : study_->changed_files()) {
    watcher_.addPath(path_text(path));  // A file that is replaced loses its watch.
    emit changed_on_disk(plain(path.string()));
  }
}

void Workbench::adopt(std::shared_ptr<const Study> study, const Opening& opening) {
  free_elsewhere(std::exchange(study_, std::move(study)));
  models_ = opening.files;
  inputs_ = opening.inputs;
  if (!watcher_.files().isEmpty()) watcher_.removePaths(watcher_.files());
  if (!study_) return;
  for (const fs::path& path : models_) watcher_.addPath(path_text(path));
}

void Workbench::open(const Opening& opening) {
  model_lane_.start([this, opening](const Progress& progress) -> JobLane::Delivery {
    std::shared_ptr<const Study> study;
    SavedReport saved;
    Opening behind = opening;
    if (opening.files.size() == 1 && is_report_file(opening.files[0])) {
      progress.report("Reading " + opening.files[0].filename().string());
      saved = load_report(opening.files[0]);
      behind.files = models_of(saved.report);
      if (behind.inputs.empty()) behind.inputs = saved.report.inputs;
    } else {
      study = std::make_shared<const Study>(opening.files, progress);
      saved.report = study->structure();
    }
    Scene scene = first_scene(std::make_shared<const Report>(std::move(saved.report)),
                              saved.annotations, progress);
    return [this, study, opening, behind, scene = std::move(scene), view = saved.annotations.view] {
      adopt(study, behind);
      report_path_ = study ? fs::path() : opening.files[0];
      session_.replace(scene, view);
      emit opened(opening);
      emit files_changed();
      if (opening.run) run();
    };
  });
}

void Workbench::reopen(const Opening& opening) {
  model_lane_.start([this, opening](const Progress& progress) -> JobLane::Delivery {
    auto study = std::make_shared<const Study>(opening.files, progress);
    // A run that is on its way replaces the results; until it succeeds, those on show stay.
    auto report = std::make_shared<const Report>(opening.run ? study->run(opening.inputs, progress)
                                                             : study->structure());
    return [this, study, opening, report] {
      Presentation presentation = session_.presentation();
      if (opening.files.size() > models_.size()) presentation.candidate = models_.size() - 1;
      adopt(study, opening);
      session_.update(report);
      session_.present(presentation);
      emit opened(opening);
      emit files_changed();
      if (opening.run) emit ran();
    };
  });
}

void Workbench::add_candidates(const Paths& files, const fs::path& inputs) {
  Opening opening{models_, inputs.empty() ? inputs_ : inputs, !inputs.empty()};
  opening.files.insert(opening.files.end(), files.begin(), files.end());
  if (models_.empty()) {
    open(opening);
  } else {
    reopen(opening);
  }
}

void Workbench::reload() {
  if (!models_.empty()) reopen({models_, inputs_, session_.scene().outline().report->samples > 0});
}

void Workbench::choose_inputs(const fs::path& inputs) {
  model_lane_.start([this, inputs, study = study_](const Progress& progress) -> JobLane::Delivery {
    progress.report("Checking the samples");
    const std::string found =
        study ? counted(study->check_samples(inputs), "sample") + " ready" : "Samples chosen";
    return [this, inputs, found] {
      inputs_ = inputs;
      emit files_changed();
      emit finished(plain(found) + ". Press Run to measure.");
    };
  });
}

void Workbench::run() {
  if (models_.empty()) return;
  if (!study_) {
    reopen({models_, inputs_, true});
    return;
  }
  model_lane_.start(
      [this, study = study_, inputs = inputs_](const Progress& progress) -> JobLane::Delivery {
        return [this, report = std::make_shared<const Report>(study->run(inputs, progress))] {
          session_.update(report);
          emit ran();
        };
      });
}

void Workbench::save(const fs::path& path, View view, const std::function<void()>& then) {
  const Scene& scene = session_.scene();
  view.presentation = scene.outline().presentation;
  view.colour_by = scene.shading->mode().key;
  view.bands = scene.bands;
  view.expanded = open_keys(scene.outline(), scene.stage.expansion);
  save_lane_.start([this, path, then, report = scene.outline().report,
                    annotations = Annotations{scene.notes, std::move(view)}](
                       const Progress& progress) -> JobLane::Delivery {
    progress.report("Saving " + path.filename().string());
    check_not_an_input(path, models_of(*report));
    write_file(path, report_json(*report, annotations));
    return [this, path, then, report, notes = annotations.notes] {
      // Other models may have been opened meanwhile.
      if (models_of(*report) == models_) {
        report_path_ = path;
        session_.mark_saved(notes);
        emit files_changed();
      }
      emit finished("Saved " + plain(path.string()));
      if (then) then();
    };
  });
}

void Workbench::export_to(const fs::path& path, const ExportOptions& options) {
  export_lane_.start([this, path, options, scene = session_.scene()](const Progress& progress) {
    export_file(scene, options, path, progress);
    return [this, path] { emit finished("Exported " + plain(path.string())); };
  });
}

void Workbench::copy_picture(const ExportOptions& options) {
  export_lane_.start([this, options, scene = session_.scene()](const Progress& progress) {
    progress.report("Copying the picture");
    return [this, image = export_image(scene, options, progress)] {
      QGuiApplication::clipboard()->setImage(image);
      emit finished("Copied the picture");
    };
  });
}

}  // namespace twinlens
