// The files behind a session: opens, runs, watches, saves and exports them, off the UI thread.
// Whatever fails leaves the session as it was.
#pragma once

#include <QFileSystemWatcher>
#include <QObject>
#include <QTimer>
#include <filesystem>

#include "core/engine/study.h"
#include "ui/export/export.h"
#include "ui/session/session.h"

namespace twinlens {

using Paths = std::vector<std::filesystem::path>;

// What to open: models, the first of them the reference, or one report.
struct Opening {
  Paths files;
  std::filesystem::path inputs;  // Empty for the reference's example inputs.
  bool run = false;
};

class Workbench : public QObject {
  Q_OBJECT

 public:
  explicit Workbench(Session& session);

  const Paths& models() const { return models_; }
  const std::filesystem::path& inputs() const { return inputs_; }
  // Where the session was last saved, or read from; empty if nowhere.
  const std::filesystem::path& report_path() const { return report_path_; }
  JobLane& model_lane() { return model_lane_; }
  JobLane& export_lane() { return export_lane_; }
  JobLane& save_lane() { return save_lane_; }

  void open(const Opening& opening);
  // These keep the notes and the place.
  void add_candidates(const Paths& files, const std::filesystem::path& inputs = {});
  void reload();
  void choose_inputs(const std::filesystem::path& inputs);
  void run();

  void save(const std::filesystem::path& path, View view, const std::function<void()>& then = {});
  void export_to(const std::filesystem::path& path, const ExportOptions& options);
  void copy_picture(const ExportOptions& options);

 signals:
  void files_changed();
  void opened(const twinlens::Opening& opening);
  void ran();
  void finished(const QString& message);
  void changed_on_disk(const QString& file);

 private:
  void reopen(const Opening& opening);
  void adopt(std::shared_ptr<const Study> study, const Opening& opening);
  void check_disk();

  Session& session_;
  std::shared_ptr<const Study> study_;  // Null for a report that was opened without its models.
  Paths models_;
  std::filesystem::path inputs_;
  std::filesystem::path report_path_;
  QFileSystemWatcher watcher_;
  QTimer settling_;
  JobLane model_lane_;
  JobLane export_lane_;
  JobLane save_lane_;
};

QString path_text(const std::filesystem::path& path);
std::filesystem::path text_path(const QString& text);

}  // namespace twinlens
