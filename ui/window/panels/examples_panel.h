// The examples whose answer changed, beside the change for each class.
#pragma once

#include "ui/session/thumbnails.h"
#include "ui/session/workspace.h"
#include "ui/window/panels/panel.h"
#include "ui/window/panels/rows.h"

namespace twinlens {

// Choosing an example measures the graphs on that example alone.
class ExamplesPanel : public Panel {
 public:
  explicit ExamplesPanel(Workspace& workspace);

 private:
  Rows example_rows(const Outline& outline);

  Workspace& workspace_;
  Thumbnails thumbnails_;
};

}  // namespace twinlens
