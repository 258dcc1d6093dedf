// All of the window's state, without any widget.
#pragma once

#include "ui/session/exporter.h"
#include "ui/session/manual_pairs.h"
#include "ui/session/model_loader.h"
#include "ui/session/selection.h"
#include "ui/session/what_ifs.h"

namespace twinlens {

// Owns the parts and has no logic of its own. Each part uses only parts that are listed above it.
struct Workspace {
  Session session;
  Selection selection{session};
  BackgroundJobs jobs{session};
  OpenModels models;
  ResultHistory history{session, models, jobs};
  Autosave autosave{session, models};
  AnalysisRunner analysis{session, models, history, jobs};
  WhatIfs what_ifs{session, models, history, analysis, jobs};
  ManualPairs manual_pairs{session, models, analysis};
  ModelLoader loader{session, models, history, analysis, autosave, jobs};
  Exporter exporter{session, models, jobs};
};

}  // namespace twinlens
