// Undo and redo.
#pragma once

#include <QUndoStack>

#include "ui/session/background_jobs.h"
#include "ui/session/open_models.h"

namespace twinlens {

// Puts reports on screen, and keeps the earlier ones so that a what-if or a manual pair can be
// undone without running the models again.
class ResultHistory {
 public:
  // A report, and the study that made it.
  struct Entry {
    std::shared_ptr<const Study> study;
    std::shared_ptr<const Report> report;
  };

  ResultHistory(Session& session, OpenModels& models, BackgroundJobs& jobs);

  // Shows the entry, without adding a step that can be undone.
  void show(const Entry& entry);
  // Shows the entry as a step that can be undone. The Edit menu shows `label` after "Undo".
  void push(const QString& label, Entry entry);
  // Undoes (-1) or redoes (1) one step. Any job on the models is cancelled first.
  void step(int direction);
  // Forgets every step.
  void clear() { steps_.clear(); }
  // Tells whether a step can be undone or redone, and its label.
  const QUndoStack& steps() const { return steps_; }

  // The latest report on all examples without a what-if, which a what-if's figures are compared
  // with. Null if only a what-if has been shown, as when a report was saved during one.
  const std::shared_ptr<const Report>& baseline() const { return baseline_; }
  // While the outline shows a what-if: its candidate's figures without it, if the baseline has them
  // for the same samples and pairs. Otherwise null.
  const Comparison* without_what_if(const Outline& outline) const;
  // Replaces the baseline, without showing it.
  void set_baseline(std::shared_ptr<const Report> report) { baseline_ = std::move(report); }

 private:
  class Step;

  Session& session_;
  OpenModels& models_;
  BackgroundJobs& jobs_;
  std::shared_ptr<const Report> baseline_;
  QUndoStack steps_;
};

}  // namespace twinlens
