// Protects unsaved work from a crash.
#pragma once

#include <QObject>
#include <QTimer>

#include "ui/session/open_models.h"
#include "ui/session/session.h"

namespace twinlens {

// Writes unsaved notes and manual pairs to the recovery file (see recovery.h) shortly after each
// change, and removes that file once they are saved.
class Autosave : public QObject {
 public:
  Autosave(const Session& session, const OpenModels& models);

  // Removes the recovery file of the open models, because the user has saved or given up the work.
  void discard();

 private:
  void write() const;

  const Session& session_;
  const OpenModels& models_;
  QTimer delay_;
};

}  // namespace twinlens
