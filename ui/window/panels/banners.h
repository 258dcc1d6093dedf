// The two banners above the graphs.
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

// While a what-if is on screen, says what was changed and how the output moved, and offers to end
// the what-if.
class WhatIfBanner : public Banner {
 public:
  explicit WhatIfBanner(Workspace& workspace);

 private:
  void show_what_if();

  Workspace& workspace_;
};

}  // namespace twinlens
