// The window's background jobs, by kind.
#pragma once

#include <QObject>
#include <array>

#include "ui/session/session.h"

namespace twinlens {

// One runner for each kind of job, so that an export does not stop a run, nor a run a save.
class BackgroundJobs : public QObject {
  Q_OBJECT

 public:
  explicit BackgroundJobs(Session& session);

  // The three runners below, and the session's runner for layouts.
  std::array<const JobRunner*, 4> all() const;
  // Whether any of those runners has a job.
  bool is_busy() const;
  // Cancels every job except a save, which is always finished.
  void cancel();

  JobRunner models{this};   // Reads, matches and runs models.
  JobRunner exports{this};  // Writes pictures, tables, MLIR and recipes.
  JobRunner saves{this};    // Writes reports.

 signals:
  // A job has an outcome that the user should hear of, such as "Saved report.json".
  void announced(const QString& message);
  // A job of any runner has thrown. The message is written for the user.
  void failed(const QString& message);

 private:
  Session& session_;
};

}  // namespace twinlens
