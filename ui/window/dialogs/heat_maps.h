// The pictures in the dialog of tensors.
#pragma once

#include <QImage>
#include <QKeyEvent>
#include <QMouseEvent>
#include <QPaintEvent>
#include <QWidget>
#include <memory>
#include "core/results/tensor_pair.h"
#include "ui/paint/text_painter.h"
#include "ui/paint/theme.h"

namespace twinlens {

// A 2-D slice of a pair's tensors, with pictures of the reference, the candidate and their
// difference.
struct PaintedPlane {
  // Paints the three pictures. That can be slow, and any thread may do it.
  static std::shared_ptr<const PaintedPlane> of(Plane plane, const Theme& theme);

  Plane plane;
  std::array<QImage, 3> pictures;
};

// Shows the three pictures side by side, with a cursor that the mouse and the arrow keys move.
class HeatMaps : public QWidget {
  Q_OBJECT

 public:
  explicit HeatMaps(const Theme& theme);
  // Shows the plane, or nothing if it is null. The cursor starts at `cell`, whose x is the column.
  void set_plane(std::shared_ptr<const PaintedPlane> plane, QPoint cell);
  QSize sizeHint() const override { return {900, 360}; }

 signals:
  // The cursor has moved. `readout` gives the values under it, as a sentence.
  void pointed(const QString& readout);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  QRectF map_area(std::size_t index) const;

  void paint_scale(QPainter& painter, const QRectF& area, const ValueScale& scale);
  void point_at(QPoint cell);

  const Theme& theme_;
  std::shared_ptr<const PaintedPlane> shown_;
  QPoint cursor_;
  TextPainter text_painter_;
};

}  // namespace twinlens
