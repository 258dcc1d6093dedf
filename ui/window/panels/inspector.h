// The contents of the Inspector panel.
#pragma once

#include <QScrollArea>

#include "ui/session/selection.h"
#include "ui/window/panels/chart_view.h"
#include "ui/window/panels/page_link.h"

class QComboBox;
class QPlainTextEdit;
class QTabBar;
class QTextBrowser;
class QToolButton;

namespace twinlens {

// Shows everything about the selection: figures, histograms, arguments, source lines and the user's
// note. With nothing selected, it gives an overview of the comparison.
class Inspector : public QScrollArea {
  Q_OBJECT

 public:
  Inspector(Session& session, Selection& selection);

  // The chart of the selection's values, error, weights or channels.
  ChartView& chart() { return *chart_; }
  // The overview's chart of SQNR along the model.
  ChartView& depth_chart() { return *depth_; }
  // The index of the result on show, for a pair that has several results.
  std::size_t result() const;
  // Moves the focus to the note, if the selection can have a note.
  void edit_note();
  QSize sizeHint() const override { return {300, 500}; }

 signals:
  // The user has clicked a link in one of the inspector's pages.
  void link_clicked(const twinlens::PageLink& link);

 private:
  QTextBrowser* add_page(const QString& name) const;
  std::size_t charted_block() const;
  ExportOptions chart_options() const;

  // Fills in the results, the quantizers and the note of the selection.
  void fill_choices();
  void show_pages();
  void show_chart();
  void show_map();

  Session& session_;
  Selection& selection_;
  QTextBrowser* figures_ = nullptr;
  QTextBrowser* details_ = nullptr;
  QComboBox* results_;
  QComboBox* quantizers_;
  QWidget* histograms_;
  QTabBar* subjects_;
  QToolButton* logarithmic_;
  ChartView* chart_;
  QPlainTextEdit* note_;
  ChartView* depth_;
  QToolButton* map_title_;  // Opens and closes the map.
  QWidget* map_;
};

}  // namespace twinlens
