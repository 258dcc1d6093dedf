// Everything about the selection: figures, histograms, arguments, source, and the user's note.
#pragma once

#include <QScrollArea>

#include <QUrl>
#include "ui/export/export.h"
#include "ui/session/selection.h"
#include "ui/window/chart_view.h"

class QComboBox;
class QPlainTextEdit;
class QTabBar;
class QTextBrowser;
class QToolButton;

namespace twinlens {

class Inspector : public QScrollArea {
  Q_OBJECT

 public:
  Inspector(Session& session, Selection& selection);

  ChartView& chart() { return *chart_; }
  // The histogram that is on show, if any.
  std::optional<ExportOptions> chart_options() const;
  void edit_note();
  QSize sizeHint() const override { return {320, 500}; }

  // Which of the selection's results is on show.
  std::size_t result() const;

 signals:
  void link_clicked(const QUrl& address);

 private:
  QTextBrowser* add_page(const QString& name) const;
  std::size_t charted_block() const;

  void show_selection();
  void show_pages();
  void show_chart();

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
};

}  // namespace twinlens
