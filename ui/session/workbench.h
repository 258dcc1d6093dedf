// The files behind a session: opens, runs, watches, saves and exports them, off the UI thread.
// Whatever fails leaves the session as it was.
#pragma once

#include <QFileSystemWatcher>
#include <QObject>
#include <QTimer>
#include <filesystem>

#include <QUndoStack>
#include "ui/export/export.h"
#include "ui/session/opening.h"
#include "ui/session/session.h"

namespace twinlens {

class Workbench : public QObject {
  Q_OBJECT

 public:
  explicit Workbench(Session& session);

  const Paths& models() const { return open_.files; }
  const SampleSource& samples() const { return open_.options.samples; }
  // The models and the choices for them, with which they would open again.
  const Opening& setup() const { return open_; }
  // Where the session was last saved, or read from; empty if nowhere.
  const std::filesystem::path& report_path() const { return report_path_; }
  JobLane& model_lane() { return model_lane_; }
  JobLane& export_lane() { return export_lane_; }
  JobLane& save_lane() { return save_lane_; }

  void open(const Opening& opening);
  // These keep the notes and the place.
  void add_candidates(const Paths& files, const std::filesystem::path& inputs = {});
  void reload();
  void choose_samples(const SampleSource& samples, const std::string& engine);
  void choose_inputs(const std::filesystem::path& inputs);
  void use_rules(const std::filesystem::path& rules);
  void rename(const std::vector<std::string>& names);

  // Each of these shows the files' own figures again.
  void run();
  void compare_weights();
  // With the depth, modules, target and limit of `options`, for the candidate that is shown.
  void diagnose(const RunOptions& options);
  const RunOptions& last_diagnosis() const { return last_diagnosis_; }

  // These can be undone. A supposition adds to those that are on show.
  void suppose(const std::vector<Supposition>& suppositions);
  void stop_supposing();

  void pair(const std::string& reference_node, const std::string& candidate_node);
  void unpair(const std::string& reference_node, const std::string& candidate_node);
  const QUndoStack& history() const { return history_; }
  void step_history(int direction);
  // The last report without a hypothesis; null if there was none.
  const Report* actual() const { return actual_.get(); }

  // Runs one sample again, on one other thread. For a saved report, it first reads the models.
  using TensorSource = std::function<TensorPair(std::size_t sample, const Progress&)>;
  TensorSource tensor_source(std::size_t pair, std::size_t result) const;

  // The user has given up the notes and pairs that were not saved.
  void discard_unsaved();
  void save(const std::filesystem::path& path, View view, const std::function<void()>& then = {});
  void export_to(const std::filesystem::path& path, const ExportOptions& options);
  void export_mlir(const std::filesystem::path& path, const MlirOptions& options);
  void export_recipe(const std::filesystem::path& path);
  void copy_picture(const ExportOptions& options);

 signals:
  void files_changed();

  void ran();
  void finished(const QString& message);
  void changed_on_disk(const QString& file);
  void recovered();

 private:
  // What is on show, and what it came from.
  struct State {
    std::shared_ptr<const Study> study;
    std::shared_ptr<const Report> report;
  };
  class Step;

  struct Task {
    Opening opening;
    bool rereads = false;
    bool compares_weights = false;
    bool keeps_diagnosis =
        false;        // Otherwise, with a candidate chosen, only the others keep theirs.
    QString undo_as;  // Empty for what cannot be undone.
  };

  void perform(const Task& task);
  void renew_actual(const std::shared_ptr<const Report>& fresh);
  void finish(const Task& task, const State& state, bool is_last);
  void show(const State& state);
  // As the report on show was made, without what only a diagnosis adds.
  Opening as_shown() const;
  void adopt(const Opening& opening, bool watches);
  void check_disk();
  void recover(Opening opening);
  void keep_safe() const;

  Session& session_;
  std::shared_ptr<const Study> study_;  // Null for a report that was opened without its models.
  std::shared_ptr<const Report> actual_;
  Opening open_;
  RunOptions last_diagnosis_{.depth = Depth::Sensitivity};
  std::filesystem::path report_path_;
  QUndoStack history_;
  QTimer safekeeping_;
  QFileSystemWatcher watcher_;
  QTimer settling_;
  JobLane model_lane_;
  JobLane export_lane_;
  JobLane save_lane_;
};

}  // namespace twinlens
