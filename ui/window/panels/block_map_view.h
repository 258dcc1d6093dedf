// The map of repeated blocks, in the inspector.
#pragma once

#include <QAbstractScrollArea>

#include "ui/paint/text_painter.h"
#include "ui/session/selection.h"

namespace twinlens {

// Shows the outline's `BlockMap`, coloured by a figure. A click or the arrow keys select a cell's
// layer, and a click on a row's name selects that module.
class BlockMapView : public QAbstractScrollArea {
 public:
  BlockMapView(const Session& session, Selection& selection);

  // Where a cell is in the viewport.
  QRectF cell_area(BlockMap::Cell cell) const;

 protected:
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* /*event*/) override { fit(); }
  void mousePressEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  bool viewportEvent(QEvent* event) override;

 private:
  const BlockMap& map() const { return outline_->block_map; }
  std::optional<BlockMap::Cell> cell_at(QPointF position) const;
  std::optional<BlockFigures::Figure> figure_at(BlockMap::Cell cell) const;
  QString describe(BlockMap::Cell cell) const;
  void follow_scene();
  void follow_selection();
  void fit();
  void paint_titles(QPainter& painter);

  const Session& session_;
  Selection& selection_;
  std::shared_ptr<const Outline> outline_;  // Null unless there is a map to show.
  std::optional<BlockFigures> figures_;
  std::optional<BlockMap::Cell> current_;  // The cell that holds the selection.
  TextPainter text_painter_;
  // In pixels: the room for the rows' and the columns' names, and the height of a row.
  double left_ = 0;
  double top_ = 0;
  double row_height_ = 1;
};

}  // namespace twinlens
