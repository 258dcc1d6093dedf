#include "ui/session/exporter.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QImage>
#include <utility>
#include "core/base/atomic_file.h"
#include "core/base/output_path.h"
#include "ui/paint/text.h"

namespace twinlens {

namespace fs = std::filesystem;

void Exporter::save(const fs::path& path, View view, const std::function<void()>& then) {
  const Scene& scene = session_.scene();
  view.presentation = scene.outline().presentation;
  view.colour_by = scene.colouring->mode().key;
  view.bands = scene.bands;
  view.expanded = open_keys(scene.outline(), scene.diagram.expansion);
  jobs_.saves.start([this, path, then, report = scene.outline().report,
                     annotations = Annotations{scene.notes, std::move(view)}](
                        const Progress& progress) -> JobRunner::Completion {
    progress.report("Saving " + path.filename().string());
    check_not_an_input(path, inputs_of(*report));
    write_file(path, report_json(*report, annotations));
    return [this, path, then, report, notes = annotations.notes] {
      // Other models may have been opened meanwhile.
      if (models_of(*report) == models_.files()) {
        session_.mark_saved(notes, *report);
        models_.set_report_path(path);
      }
      emit jobs_.announced("Saved " + plain(path.string()));
      if (then) then();
    };
  });
}

void Exporter::export_to(const fs::path& path, const ExportOptions& options) {
  jobs_.exports.start(
      [this, path, options, scene = session_.scene(),
       chosen_samples = models_.setup().options.samples.path](const Progress& progress) {
        Paths inputs = inputs_of(*scene.outline().report);
        inputs.push_back(chosen_samples);
        check_not_an_input(path, inputs);
        export_file(scene, options, path, progress);
        return [this, path] { emit jobs_.announced("Exported " + plain(path.string())); };
      });
}

void Exporter::export_mlir(const fs::path& path, const MlirOptions& options) {
  jobs_.exports.start([this, path, options, study = models_.study(),
                       request = models_.setup()](const Progress& progress) {
    check_not_an_input(path, request.files);
    (study ? *study : Study(request.files, request.study, progress))
        .write_mlir(path, options, progress);
    return [this, path] { emit jobs_.announced("Exported " + plain(path.string())); };
  });
}

void Exporter::export_recipe(const fs::path& path) {
  const std::optional<Recipe>& found = session_.scene().outline().comparison().diagnosis.recipe;
  if (!found) return;
  jobs_.exports.start([this, path, recipe = *found](const Progress& /*progress*/) {
    write_recipe(recipe, path);
    return [this, path] { emit jobs_.announced("Exported " + plain(path.string())); };
  });
}

void Exporter::export_reproducer(const fs::path& folder, std::size_t finding) {
  const Outline& outline = session_.scene().outline();
  jobs_.exports.start([this, folder, finding, report = outline.report,
                       candidate = outline.presentation.candidate, study = models_.study(),
                       request = models_.setup()](const Progress& progress) {
    (study ? *study : Study(request.files, request.study, progress))
        .write_reproducer(folder, *report, candidate, finding, progress);
    return [this, folder] { emit jobs_.announced("Exported " + plain(folder.string())); };
  });
}

void Exporter::copy_picture(const ExportOptions& options) {
  jobs_.exports.start([this, options, scene = session_.scene()](const Progress& progress) {
    progress.report("Copying the picture");
    return [this, image = export_image(scene, options, progress)] {
      QGuiApplication::clipboard()->setImage(image);
      emit jobs_.announced("Copied the picture");
    };
  });
}

}  // namespace twinlens
