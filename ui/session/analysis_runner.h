// Runs the open models.
#pragma once

#include <QObject>

#include "ui/session/result_history.h"

namespace twinlens {

// Makes a new report on the open models in the background, and shows it. If the job fails or is
// cancelled, the report on screen stays.
class AnalysisRunner : public QObject {
  Q_OBJECT

 public:
  // One job on the open models.
  struct Task {
    OpenRequest request;            // With `run` unset, the models are only matched.
    bool rereads = false;           // Read the model files again, and clear the undo history.
    bool compares_weights = false;  // Without a run, compare all weights instead of a sample.
    // Keep every candidate's diagnosis. Otherwise, if the request names a candidate, the other
    // candidates keep theirs, and if it names none, all are dropped.
    bool keeps_diagnosis = false;
    QString undo_label;  // Empty if the task is no step in the undo history.
  };

  AnalysisRunner(Session& session, OpenModels& models, ResultHistory& history,
                 BackgroundJobs& jobs);

  // Starts the task, in place of any running job on the models.
  void start(const Task& task);

  // Measures every pair on the chosen samples. This ends any what-if.
  void run();
  // The same, with the labels, metrics and treatment of padding of `samples`.
  void run_on(const SampleSource& samples);
  // Compares all weights, without running the models. This ends any what-if.
  void compare_weights();
  // Diagnoses the candidate on screen, with the depth, modules, objective, target and sweep limit
  // of `options`. This ends any what-if.
  void diagnose(const RunOptions& options);
  // The options of the latest diagnosis, which the Diagnose dialog starts from.
  const RunOptions& last_diagnosis() const { return last_diagnosis_; }

 signals:
  // A run on samples has ended, and the session has its report.
  void ran();

 private:
  void show_result(const Task& task, const ResultHistory::Entry& entry, bool is_final);
  void renew_baseline(const std::shared_ptr<const Report>& fresh);

  Session& session_;
  OpenModels& models_;
  ResultHistory& history_;
  BackgroundJobs& jobs_;
  RunOptions last_diagnosis_{.depth = Depth::Findings};
};

}  // namespace twinlens
