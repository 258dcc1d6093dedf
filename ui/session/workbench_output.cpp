// What the workbench writes: reports, exports and the clipboard.
#include <QClipboard>
#include <QGuiApplication>
#include <QImage>
#include <utility>
#include "core/base/atomic_file.h"
#include "core/report/recipe_text.h"
#include "ui/paint/text.h"
#include "ui/session/workbench.h"

namespace twinlens {

namespace fs = std::filesystem;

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
      if (models_of(*report) == models()) {
        report_path_ = path;
        session_.mark_saved(notes, *report);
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

void Workbench::export_mlir(const fs::path& path, const MlirOptions& options) {
  export_lane_.start(
      [this, path, options, study = study_, opening = open_](const Progress& progress) {
        check_not_an_input(path, opening.files);
        (study ? *study : Study(opening.files, opening.study, progress))
            .write_mlir(path, options, progress);
        return [this, path] { emit finished("Exported " + plain(path.string())); };
      });
}

void Workbench::export_recipe(const fs::path& path) {
  const std::optional<Recipe>& found = session_.scene().outline().comparison().recipe;
  if (!found) return;
  export_lane_.start([this, path, recipe = *found](const Progress& /*progress*/) {
    write_recipe(recipe, path);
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
