// The files that the window opens, and the choices that go with them.
#pragma once

#include <QString>
#include "core/engine/study.h"

namespace twinlens {

using Paths = std::vector<std::filesystem::path>;

// What to open: models, the first of them the reference, or one report.
struct Opening {
  Paths files;
  bool run = false;
  RunOptions options;
  StudyOptions study;

  static Opening of(Paths files, const std::filesystem::path& inputs = {}, bool run = false) {
    return {std::move(files), run, {.samples = {inputs}}};
  }
};

// The example that is installed beside the program, ready to run.
Opening bundled_example();
// Where a file dialog starts: beside the reference, unless that is the example. Empty for anywhere.
QString folder_for(const Paths& models);

Paths models_of(const Report& report);
// A path that leads nowhere is tried from the report's folder, whole and then by its last part.
void find_files_beside(const std::filesystem::path& saved_as, Report& report);
// Makes it one of the report's models and choices, but for those that it has already.
void take_setup(const Report& report, Opening& opening);

QString path_text(const std::filesystem::path& path);
std::filesystem::path text_path(const QString& text);

}  // namespace twinlens
