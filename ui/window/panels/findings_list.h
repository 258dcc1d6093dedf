// The contents of the Findings panel.
#pragma once

#include <QScrollArea>

#include "ui/session/workspace.h"
#include "ui/window/panels/page_link.h"

class QPushButton;
class QVBoxLayout;

namespace twinlens {

class FindingCard;
class PageView;

// A card for each finding, and below them what the findings rest on, and the recipe. When a
// diagnosis arrives while nothing is selected, it selects the place of the first finding.
class FindingsList : public QScrollArea {
  Q_OBJECT

 public:
  explicit FindingsList(Workspace& workspace);

  // Scrolls to the recipe.
  void show_recipe();
  QSize sizeHint() const override { return {280, 400}; }

 signals:
  // The user has clicked a card, a button or a link.
  void link_clicked(const twinlens::PageLink& link);

 private:
  void follow_scene();
  void add_cards();
  void mark_selection();
  void go_to_first_finding(bool may_move);

  Workspace& workspace_;
  QVBoxLayout* column_;
  std::vector<FindingCard*> cards_;
  QPushButton* more_;
  PageView* notes_;
  // What the cards were made from.
  std::weak_ptr<const Outline> outline_;
  bool is_dark_ = false;
  bool is_opening_ = false;  // Other models are being shown, whose saved view is not restored yet.
  std::string led_to_;       // The name of the block that the list last selected by itself.
};

}  // namespace twinlens
