#include "ui/window/panels/depth_view.h"

#include "ui/paint/text.h"

namespace twinlens {

DepthView::DepthView(const Session& session, Selection& selection)
    : ChartView("SQNR along the model", [this] {
        return ExportOptions{.subject = Subject::Depth, .shown = state().shown};
      }) {
  setToolTip(
      tooltip("Each layer's SQNR, in running order. A fall shows where error enters. Click a "
              "dot to go to its layer."));
  const auto mark_selection = [this, &selection] { set_selected(selection.item()); };
  connect(&selection, &Selection::selected, this, mark_selection);
  connect(&session, &Session::looks_changed, this, [this, &session, mark_selection] {
    mark_selection();
    show_chart(session.scene());
  });
  connect(this, &ChartView::picked, this,
          [&selection](std::size_t block) { selection.go_to({false, block}); });
}

void DepthView::show_chart(const Scene& scene) {
  if (scene.is_empty()) return;
  if (scene.outline().is_alone()) {
    set_chart(nullptr, "Add a candidate to compare this model with.");
    return;
  }
  set_chart(depth_chart(scene), scene.outline().report->samples > 0
                                    ? "No layer has an SQNR."
                                    : "Run the models to see where the SQNR falls.");
}

}  // namespace twinlens
