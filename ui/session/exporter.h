// Saving and exporting.
#pragma once

#include "ui/export/export.h"
#include "ui/session/background_jobs.h"
#include "ui/session/open_models.h"

namespace twinlens {

// Writes what is on screen to files and to the clipboard, in the background.
class Exporter {
 public:
  Exporter(Session& session, OpenModels& models, BackgroundJobs& jobs)
      : session_(session), models_(models), jobs_(jobs) {}

  // Saves the report with its notes and its view. The caller fills in the zoom, the area and the
  // selection of `view`; the rest comes from the session. `then` is called if the save succeeds.
  void save(const std::filesystem::path& path, View view, const std::function<void()>& then = {});
  // Exports the graphs, a chart or a table, in the format that the path's suffix names.
  void export_to(const std::filesystem::path& path, const ExportOptions& options);
  // Exports a model, or a part of one, as MLIR. For a saved report, it first reads the models.
  void export_mlir(const std::filesystem::path& path, const MlirOptions& options);
  // Exports the recipe of the candidate on screen, as Python or JSON by the path's suffix.
  void export_recipe(const std::filesystem::path& path);
  // Writes the stretch that this finding on the candidate on screen blames into a new folder.
  void export_reproducer(const std::filesystem::path& folder, std::size_t finding);
  // Puts a picture of the graphs or of a chart on the clipboard.
  void copy_picture(const ExportOptions& options);

 private:
  Session& session_;
  OpenModels& models_;
  BackgroundJobs& jobs_;
};

}  // namespace twinlens
