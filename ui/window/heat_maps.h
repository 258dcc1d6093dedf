// One plane of a pair's tensors: the reference, the candidate and their difference, side by side.
#pragma once

#include <QImage>
#include <QKeyEvent>
#include <QMouseEvent>
#include <QPaintEvent>
#include <QWidget>
#include "core/report/tensor_pair.h"
#include "ui/paint/lettering.h"
#include "ui/paint/theme.h"

namespace twinlens {

class HeatMaps : public QWidget {
  Q_OBJECT

 public:
  explicit HeatMaps(const Theme& theme);
  // The cursor starts at `cell`: a column and a row.
  void set_plane(Plane plane, QPoint cell);
  QSize sizeHint() const override { return {900, 360}; }

 signals:
  void pointed(const QString& readout);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  QRectF map_area(std::size_t index) const;
  QImage picture(const std::vector<float>& values, float peak) const;
  QColor colour(float share) const;
  void paint_scale(QPainter& painter, const QRectF& area, float peak);
  void point_at(QPoint cell);

  const Theme& theme_;
  Plane plane_;
  std::array<QImage, 3> pictures_;
  QPoint cursor_;
  Lettering lettering_;
};

}  // namespace twinlens
