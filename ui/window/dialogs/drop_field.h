// A field for the most by which a metric may get worse. A share is typed in points.
#pragma once

#include <QDoubleSpinBox>
#include <cmath>

#include "core/text/metric_text.h"

namespace twinlens {

// Starts the field at half a point for a share, and otherwise at a quarter of the present drop.
inline void show_drop(QDoubleSpinBox& field, const Metric& metric) {
  const bool in_points = is_share(metric.kind);
  field.setDecimals(in_points ? 2 : 5);
  field.setSuffix(in_points ? " points" : "");
  field.setValue(in_points ? 0.5 : std::abs(metric.change.value_or(0)) / 4);
}

// The field's value, in the metric's own unit.
inline double drop_in(const QDoubleSpinBox& field, const Metric& metric) {
  return field.value() / (is_share(metric.kind) ? 100 : 1);
}

}  // namespace twinlens
