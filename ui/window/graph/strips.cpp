#include "ui/window/graph/strips.h"

#include <QMouseEvent>
#include <QPainter>
#include <algorithm>

#include "core/text/difference_text.h"
#include "ui/paint/captions.h"
#include "ui/paint/text.h"

namespace twinlens {

OverviewStrip::OverviewStrip(const Session& session, const Selection& selection, GraphView& graphs)
    : session_(session), selection_(selection), graphs_(graphs) {
  setObjectName("overview");
  setAccessibleName("Overview of the whole model");
  setToolTip("The whole model: changes on the left, SQNR on the right. Click or drag to scroll.");
  setFixedWidth(18);
  setCursor(Qt::PointingHandCursor);
  for (const auto signal : {&Session::looks_changed, &Session::redrawn}) {
    connect(&session, signal, this, [this] {
      marks_ = {};
      update();
    });
  }
  connect(&graphs, &GraphView::moved, this, [this] { update(); });
  connect(&selection, &Selection::selected, this, [this] { update(); });
}

double OverviewStrip::y_of(double in_drawing) const {
  return in_drawing / std::max(session_.scene().drawing().height, 1.0) * height();
}

// Where several placements share a row of pixels, the row shows the worst of them.
void OverviewStrip::paint_marks() {
  const Scene& scene = session_.scene();
  const Outline& outline = scene.outline();
  struct Row {
    DiffStatus status = DiffStatus::Same;
    std::size_t worst = none;  // A block.
  };
  std::vector<Row> rows(static_cast<std::size_t>(height()));
  for (const Placement& placement : scene.drawing().placements) {
    if (placement.is_frame) continue;
    const std::size_t block =
        placement.item.is_group ? outline.groups[placement.item.index].worst : placement.item.index;
    const std::optional<double> db = outline.ranking_sqnr(block);
    const auto first = static_cast<std::size_t>(y_of(placement.area.y));
    const std::size_t end =
        std::max(static_cast<std::size_t>(y_of(placement.area.bottom())), first + 2);
    for (std::size_t at = first; at < std::min(end, rows.size()); ++at) {
      Row& row = rows[at];
      row.status = more_severe(row.status, outline.item_info(placement.item).status);
      if (db && (row.worst == none || db < outline.ranking_sqnr(row.worst))) row.worst = block;
    }
  }
  const Theme& theme = scene.theme();
  marks_ = QImage(2, height(), QImage::Format_RGB32);
  marks_.fill(theme.canvas);
  // Expected differences and good SQNRs are pale, so that problems stand out.
  const auto mark = [&](int column, int y, std::string_view tone, bool stands_out) {
    marks_.setPixelColor(column, y, blend(theme.canvas, theme.strong(tone), stands_out ? 1 : 0.3F));
  };
  for (int y = 0; y < height(); ++y) {
    const Row& row = rows[static_cast<std::size_t>(y)];
    if (row.status != DiffStatus::Same) {
      mark(0, y, status_name(row.status), is_edit(row.status));
    }
    if (const Measurement* worst = outline.measurement(row.worst)) {
      const Grade grade = sqnr_grade(worst, scene.bands);
      mark(1, y, sqnr_tone(worst, scene.bands), grade == Grade::Bad || grade == Grade::Doubtful);
    }
  }
}

void OverviewStrip::paintEvent(QPaintEvent* /*event*/) {
  const Scene& scene = session_.scene();
  if (scene.is_empty()) return;
  if (marks_.height() != height()) paint_marks();
  const Theme& theme = scene.theme();
  QPainter painter(this);
  painter.fillRect(rect(), theme.canvas);
  painter.drawImage(QRect(3, 0, 4, height()), marks_, QRect(0, 0, 1, height()));
  painter.drawImage(QRect(8, 0, 8, height()), marks_, QRect(1, 0, 1, height()));
  const std::optional<Item> item = selection_.item();
  if (const Placement* placement =
          item ? scene.drawing().placement_showing(scene.outline(), *item) : nullptr) {
    painter.fillRect(QRectF(0, y_of(placement->area.y), width(), 2), theme.accent);
  }
  const Area seen = graphs_.visible_area();
  const double top = std::max(y_of(seen.y), 0.0);
  painter.setPen(theme.muted);
  painter.drawRect(QRectF(1, top, width() - 2,
                          std::max(std::min(y_of(seen.bottom()), height() - 1.0) - top, 4.0)));
}

void OverviewStrip::mouseMoveEvent(QMouseEvent* event) {
  if (session_.scene().is_empty()) return;
  graphs_.scroll_to(event->position().y() / height() * session_.scene().drawing().height);
}

LegendStrip::LegendStrip(const Session& session) : session_(session) {
  setObjectName("legend");
  setAccessibleName("Legend");
  connect(&session, &Session::looks_changed, this, &LegendStrip::fit);
}

void LegendStrip::fit() {
  const Scene& scene = session_.scene();
  if (scene.is_empty()) return;
  setFixedHeight(static_cast<int>(paint_legend(nullptr, text_painter_, scene, content())) + 6);
  QStringList labels;
  for (const Colouring::LegendEntry& shade : scene.colouring->legend()) {
    if (shade.is_used) labels << plain(shade.label);
  }
  setAccessibleDescription(labels.join(", "));
  setToolTip(tooltip(plain(scene.colouring->mode().help)));
  update();
}

void LegendStrip::paintEvent(QPaintEvent* /*event*/) {
  if (session_.scene().is_empty()) return;
  QPainter painter(this);
  painter.fillRect(0, 0, width(), 1, session_.scene().theme().border);
  painter.setRenderHint(QPainter::Antialiasing);
  paint_legend(&painter, text_painter_, session_.scene(), content());
}

}  // namespace twinlens
