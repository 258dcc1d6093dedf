// The chart of SQNR along the model, as a widget.
#pragma once

#include "ui/session/selection.h"
#include "ui/window/panels/chart_view.h"

namespace twinlens {

// Charts each pair's SQNR in running order. It follows the session, marks the selection, and
// selects the pair that the user clicks.
class DepthView : public ChartView {
 public:
  DepthView(const Session& session, Selection& selection);

 private:
  void show_chart(const Scene& scene);
};

}  // namespace twinlens
