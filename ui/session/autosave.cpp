#include "ui/session/autosave.h"

#include "ui/session/recovery.h"

namespace twinlens {
namespace {

constexpr int milliseconds_before_writing = 300;

}  // namespace

Autosave::Autosave(const Session& session, const OpenModels& models)
    : session_(session), models_(models) {
  delay_.setSingleShot(true);
  delay_.setInterval(milliseconds_before_writing);
  connect(&session, &Session::notes_changed, &delay_, qOverload<>(&QTimer::start));
  connect(&models, &OpenModels::changed, &delay_, qOverload<>(&QTimer::start));
  connect(&delay_, &QTimer::timeout, this, &Autosave::write);
}

void Autosave::discard() {
  delay_.stop();
  forget_unsaved(without_deployments(models_.setup()));
}

void Autosave::write() const {
  if (session_.has_unsaved_edits()) {
    keep_unsaved(without_deployments(models_.setup()),
                 {session_.scene().notes, models_.setup().study.pairings});
  } else {
    forget_unsaved(without_deployments(models_.setup()));
  }
}

}  // namespace twinlens
