#include "ui/session/result_history.h"

#include <QUndoCommand>
#include <utility>

namespace twinlens {
namespace {

constexpr int undo_limit = 30;

}  // namespace

// Swaps its entry with the entry on screen. A diagnosis that was made after the step is thus kept
// by an undo, and comes back with the redo.
class ResultHistory::Step : public QUndoCommand {
 public:
  Step(ResultHistory& history, const QString& label, Entry entry)
      : QUndoCommand(label), history_(history), hidden_(std::move(entry)) {}
  void undo() override { redo(); }
  void redo() override {
    history_.show(std::exchange(hidden_, {history_.models_.study(), history_.session_.report()}));
  }

 private:
  ResultHistory& history_;
  Entry hidden_;
};

ResultHistory::ResultHistory(Session& session, OpenModels& models, BackgroundJobs& jobs)
    : session_(session), models_(models), jobs_(jobs) {
  steps_.setUndoLimit(undo_limit);
}

void ResultHistory::show(const Entry& entry) {
  if (!entry.report->has_what_if() && !entry.report->example) {
    free_in_background(std::exchange(baseline_, entry.report));
  }
  session_.update(entry.report);
  models_.set_study(entry.study, entry.report->pairings);
}

void ResultHistory::push(const QString& label, Entry entry) {
  steps_.push(new Step(*this, label, std::move(entry)));
}

const Comparison* ResultHistory::without_what_if(const Outline& outline) const {
  const Report& shown = *outline.report;
  if (!outline.comparison().is_what_if() || shown.example || !baseline_ ||
      baseline_->samples == 0 || baseline_->source != shown.source ||
      baseline_->candidates.size() != shown.candidates.size() ||
      baseline_->pairings != shown.pairings) {
    return nullptr;
  }
  const Comparison& unchanged = baseline_->comparison(outline.presentation.candidate);
  const bool is_same_file =
      unchanged.model().quantizers.size() == outline.model(Candidate).quantizers.size();
  return is_same_file ? &unchanged : nullptr;
}

void ResultHistory::step(int direction) {
  jobs_.models.cancel();
  steps_.setIndex(steps_.index() + direction);
}

}  // namespace twinlens
