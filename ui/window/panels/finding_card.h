// One finding in the Findings panel.
#pragma once

#include <QFrame>

#include "ui/paint/scene.h"
#include "ui/paint/text_painter.h"
#include "ui/window/panels/page_link.h"

namespace twinlens {

// Shows a finding's cause, its place, a chart of its evidence, its gain and its remedy, with a
// button that tries the fix and one that explains more. A click on the card goes to the place.
class FindingCard : public QFrame {
  Q_OBJECT

 public:
  // Shows the finding at `index` of the scene's candidate. The chart is drawn from `measured`,
  // which under a what-if holds that candidate's own figures.
  FindingCard(const Scene& scene, const Comparison& measured, std::size_t index);

  // Outlines the card if this item is its place.
  void mark_selection(std::optional<Item> item);

 signals:
  // The user has clicked the card, or one of its buttons or links.
  void link_clicked(const twinlens::PageLink& link);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;

 private:
  QLayout* add_buttons(const Scene& scene, QWidget* explanation);

  const Theme& theme_;
  std::size_t index_;
  std::size_t block_;
  std::string_view tone_;
  TextPainter text_painter_;
  bool is_selected_ = false;
};

}  // namespace twinlens
