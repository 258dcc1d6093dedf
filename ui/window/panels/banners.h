// The messages above the graphs.
#pragma once

#include "ui/session/workspace.h"
#include "ui/window/panels/banner.h"
#include "ui/window/panels/commands.h"

namespace twinlens {

// Shows the error of a failed job, the report's warnings, or an offer to reload a changed model.
// The newest message replaces the message before it.
class MessageBanner : public Banner {
 public:
  MessageBanner(Workspace& workspace, const Commands& commands);

 private:
  void show_warnings(const Outline& outline);

  const Commands& commands_;
};

}  // namespace twinlens
