// The files that the window opens, and the options that go with them.
#pragma once

#include <QString>
#include "core/engine/study.h"

namespace twinlens {

using Paths = std::vector<std::filesystem::path>;

// What to open, and whether to run the models once they are open.
struct OpenRequest {
  Paths files;  // Models, with the reference first, or else one saved report.
  bool run = false;
  RunOptions options;
  StudyOptions study;

  // A request with default options. `inputs` is a file or a folder of samples.
  static OpenRequest of(Paths files, const std::filesystem::path& inputs = {}, bool run = false) {
    return {std::move(files), run, {.samples = {inputs}}};
  }
};

// A request to open and run the example that is installed beside the program.
OpenRequest bundled_example();
// Names the request's files for a list of recent work: "float.pt2, int8.pt2 in resnet".
QString request_label(const OpenRequest& request);
// The folder in which a file dialog starts: the reference's folder, or the home folder when the
// example is open. Empty if no model is open.
QString folder_for(const Paths& models);

// The request's files, without those that stand there again for a deployment.
Paths without_deployments(const OpenRequest& request);
// The paths of the report's models, with the reference first.
Paths models_of(const Report& report);
// The paths of all that the report was made from: its models, samples and rules.
Paths inputs_of(const Report& report);
// Repairs the paths in a report that was moved together with its files. A path that does not exist
// is looked for under the folder of `saved_as`: first the whole path, then only the file name.
void find_files_beside(const std::filesystem::path& saved_as, Report& report);
// Gives the request the report's models, names and manual pairs. The report's samples, rules and
// engine are taken only where the request has none of its own.
void take_setup(const Report& report, OpenRequest& request);

// Converts a path to Qt's spelling of file names. For display, use `plain` instead.
QString path_text(const std::filesystem::path& path);
// Converts a file name from Qt, as in a file dialog, to a path.
std::filesystem::path text_path(const QString& text);

}  // namespace twinlens
