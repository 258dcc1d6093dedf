#include "ui/session/open_request.h"

#include <QDir>
#include <QFile>
#include <QFileInfo>
#include <QStringList>
#include <algorithm>
#include "ui/paint/text.h"

namespace twinlens {

OpenRequest bundled_example() {
  const std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
      "share/twinlens/example";
  return OpenRequest::of({folder / "float.pt2", folder / "int8.pt2"}, folder / "inputs", true);
}

QString request_label(const OpenRequest& request) {
  QStringList names;
  for (const auto& file : request.files) names << plain(file.filename().string());
  return names.join(", ") + " in " + plain(request.files.front().parent_path().filename().string());
}

QString folder_for(const Paths& models) {
  if (models.empty()) return {};
  return models[0] == bundled_example().files[0] ? QDir::homePath()
                                                 : QFileInfo(models[0]).absolutePath();
}

Paths without_deployments(const OpenRequest& request) {
  Paths files;
  for (std::size_t at = 0; at < request.files.size(); ++at) {
    if (!request.study.deployments.contains(at)) files.push_back(request.files[at]);
  }
  return files;
}

Paths models_of(const Report& report) {
  Paths paths{report.reference.path};
  for (const Comparison& comparison : report.candidates) {
    paths.emplace_back(comparison.structure.model.path);
  }
  return paths;
}

Paths inputs_of(const Report& report) {
  Paths paths = models_of(report);
  paths.insert(paths.end(), {report.source.path, report.source.labels, report.rules});
  for (const Comparison& comparison : report.candidates) {
    paths.emplace_back(comparison.model().deployment.value_or(Deployment()).dump);
  }
  return paths;
}

void find_files_beside(const std::filesystem::path& saved_as, Report& report) {
  const Paths models = models_of(report);
  const auto found = [&](const std::filesystem::path& path) {
    std::error_code ignored;
    if (path.empty() || exists(path, ignored)) return path;
    std::filesystem::path below = saved_as.parent_path() / path;
    if (exists(below, ignored)) return below;
    // Two models with the same file name must not both be resolved to one file.
    const bool has_namesake = std::ranges::any_of(models, [&](const std::filesystem::path& other) {
      return other != path && other.filename() == path.filename();
    });
    const std::filesystem::path beside = saved_as.parent_path() / path.filename();
    return !has_namesake && path.has_filename() && exists(beside, ignored) ? beside : path;
  };
  report.reference.path = found(report.reference.path);
  for (Comparison& comparison : report.candidates) {
    comparison.structure.model.path = found(comparison.model().path);
    if (std::optional<Deployment>& deployment = comparison.structure.model.deployment) {
      deployment->dump = found(deployment->dump);
    }
  }
  report.source.path = found(report.source.path);
  report.source.labels = found(report.source.labels);
  report.rules = found(report.rules);
}

void take_setup(const Report& report, OpenRequest& request) {
  request.files = models_of(report);
  RunOptions& options = request.options;
  if (options.samples.is_example()) options.samples = report.source;
  if (request.study.quantized_engine.empty()) {
    request.study.quantized_engine = report.quantized_engine;
  }
  if (request.study.rules.empty()) request.study.rules = report.rules;
  request.study.pairings = report.pairings;
  request.study.names = {report.reference.name};
  request.study.deployments.clear();
  for (const Comparison& comparison : report.candidates) {
    if (const std::optional<Deployment>& deployment = comparison.model().deployment) {
      request.study.deployments[request.study.names.size()] = *deployment;
    }
    request.study.names.push_back(comparison.model().name);
  }
}

QString path_text(const std::filesystem::path& path) { return QFile::decodeName(path.c_str()); }

std::filesystem::path text_path(const QString& text) {
  return QFile::encodeName(text).toStdString();
}

}  // namespace twinlens
