#include <algorithm>
#include <cmath>

#include <QPolygonF>
#include <ranges>
#include "core/text/pair_table.h"
#include "core/text/wording.h"
#include "ui/paint/chart.h"
#include "ui/paint/text.h"

namespace twinlens {
namespace {

// Draws a dot for each pair's SQNR. Dot number n, counted from 1 in execution order, is at x = n.
class DepthChart : public Chart {
 public:
  struct Dot {
    std::size_t block;
    double db;
  };

  // A second series, drawn thinly beside the dots: the local SQNR, or another candidate's SQNR.
  struct Overlay {
    QString name;
    QColor colour;
    std::vector<const Measurement*> measurements;  // By dot; null where the series has no value.
    std::vector<std::optional<double>> ranking_sqnrs;  // By dot: the SQNR to plot.
    bool is_joined = true;                             // Whether a line connects the points.
  };

  DepthChart(const Scene& scene, std::vector<Dot> dots, std::vector<Overlay> overlays)
      : outline_(scene.diagram.outline),
        bands_(scene.bands),
        theme_(scene.theme()),
        dots_(std::move(dots)),
        overlays_(std::move(overlays)) {}

  QString title() const override { return "SQNR along the model"; }
  Range extent() const override { return {0.5, static_cast<double>(dots_.size()) + 0.5}; }
  double smallest_span() const override { return 4; }
  std::optional<std::size_t> block_at(double x) const override { return dots_[index_at(x)].block; }

  QString readout(double x) const override {
    const std::size_t block = dots_[index_at(x)].block;
    QString text =
        plain(outline_->blocks[block].name + ": " + headline(outline_->measurement(block)));
    for (const Overlay& overlay : overlays_) {
      if (const Measurement* measurement = overlay.measurements[index_at(x)]) {
        text += "; " + overlay.name + ' ' + plain(headline(measurement));
      }
    }
    return text;
  }

  void paint(QPainter& painter, TextPainter& text_painter, const QRectF& bounds,
             const ChartState& state) const override {
    const std::size_t first = index_at(state.shown.low + 0.499);
    const std::size_t last = index_at(state.shown.high - 0.499);
    const Plot plot(bounds, state.shown, heights(first, last));
    for (const auto& [limit, tone] :
         {std::pair(bands_.doubtful, "doubtful"), {bands_.bad, "bad"}}) {
      const double top = std::clamp(plot.y_of(limit), plot.area.top(), plot.area.bottom());
      painter.fillRect(QRectF(QPointF(plot.area.left(), top), plot.area.bottomRight()),
                       blend(theme_.card, theme_.strong(tone), 0.14F));
    }
    plot.paint_axes(painter, text_painter, theme_,
                    round_ticks(state.shown, plot.area.width() / 55, 1), "layer, in running order",
                    round_ticks(plot.ys, plot.area.height() / 20), "SQNR (dB)");
    paint_selection(painter, plot, state);
    for (const Overlay& overlay : overlays_) paint_overlay(painter, plot, overlay, first, last);
    paint_dots(painter, plot, first, last);
    if (state.pointer) {
      painter.setPen(QPen(theme_.text, 1.2));
      painter.setBrush(Qt::NoBrush);
      painter.drawEllipse(place(plot, index_at(*state.pointer)), 5, 5);
      text_painter.draw(painter, plot.top_line(), readout(*state.pointer), TextStyle::Small,
                        theme_.text, Qt::AlignRight, Qt::ElideLeft);
      return;
    }
    const QRectF room =
        overlays_.empty() ? plot.top_line() : paint_series_names(painter, text_painter, plot);
    if (std::ranges::any_of(dots_,
                            [](const Dot& dot) { return std::isinf(dot.db) && dot.db > 0; })) {
      text_painter.draw(painter, room, "top: exact", TextStyle::Small, theme_.muted);
    }
  }

 private:
  std::size_t index_at(double x) const {
    return static_cast<std::size_t>(
               std::clamp(std::round(x), 1.0, static_cast<double>(dots_.size()))) -
           1;
  }

  // The y range that fits the dots from `first` to `last`, inclusive.
  Range heights(std::size_t first, std::size_t last) const {
    Range range{0, bands_.doubtful};
    for (std::size_t at = first; at <= last; ++at) {
      if (std::isfinite(dots_[at].db)) {
        range = {std::min(range.low, dots_[at].db - 2), std::max(range.high, dots_[at].db)};
      }
    }
    // Overlays stretch the axis only up to this ceiling. Float rounding alone gives an SQNR above
    // 100 dB, which would flatten the rest of the chart.
    const double ceiling = std::max(range.high, 90.0);
    for (const Overlay& overlay : overlays_) {
      for (std::size_t at = first; at <= last; ++at) {
        const double db = overlay.ranking_sqnrs[at].value_or(ceiling);
        if (std::isfinite(db) && db < ceiling) {
          range = {std::min(range.low, db - 2), std::max(range.high, db)};
        }
      }
    }
    range.high += range.span() * 0.12;
    return range;
  }

  // A dot's position in pixels. An infinite SQNR lands on the plot's edge.
  QPointF place(const Plot& plot, std::size_t at) const {
    return {std::clamp(plot.x_of(static_cast<double>(at + 1)), plot.area.left(), plot.area.right()),
            plot.y_of(std::clamp(dots_[at].db, plot.ys.low, plot.ys.high))};
  }

  void paint_selection(QPainter& painter, const Plot& plot, const ChartState& state) const {
    if (!state.selected) return;
    const auto x_before = [&](std::size_t block) {
      return plot.x_of(static_cast<double>(std::ranges::lower_bound(dots_, block, {}, &Dot::block) -
                                           dots_.begin()) +
                       0.5);
    };
    const auto [begin, end] = outline_->blocks_of(*state.selected);
    const double left = x_before(begin);
    const double right = x_before(end);
    if (left == right) return;
    QColor shade = theme_.accent;
    shade.setAlpha(70);
    painter.fillRect(
        QRectF(left, plot.area.top(), std::max(right - left, 2.0), plot.area.height()) & plot.area,
        shade);
  }

  void paint_overlay(QPainter& painter, const Plot& plot, const Overlay& overlay, std::size_t first,
                     std::size_t last) const {
    QPolygonF line;
    for (std::size_t at = first; at <= last; ++at) {
      const std::optional<double> db = overlay.ranking_sqnrs[at];
      if (!db || *db > plot.ys.high) continue;
      const QPointF point(place(plot, at).x(),
                          plot.y_of(std::clamp(*db, plot.ys.low, plot.ys.high)));
      // Points less than two pixels apart merge into one, at their lowest SQNR.
      if (line.isEmpty() || point.x() - line.back().x() >= 2) line << point;
      line.back().setY(std::max(line.back().y(), point.y()));
    }
    QColor faint = overlay.colour;
    faint.setAlpha(90);
    painter.setPen(QPen(faint, 1));
    if (overlay.is_joined) painter.drawPolyline(line);
    for (const QPointF& point : line) {
      painter.fillRect(QRectF(point - QPointF(1.6, 1.6), QSizeF(3.2, 3.2)), overlay.colour);
    }
  }

  // Paints the series' names at the right of the top line, and returns the unused part of the line.
  QRectF paint_series_names(QPainter& painter, TextPainter& text_painter, const Plot& plot) const {
    QRectF line = plot.top_line();
    for (const Overlay& overlay : overlays_ | std::views::reverse) {
      line.setRight(line.right() - 10 -
                    text_painter.draw(painter, line, overlay.name, TextStyle::Small, theme_.text,
                                      Qt::AlignRight));
      if (line.width() < 0) return {};
      painter.fillRect(QRectF(line.right(), line.center().y() - 3, 6, 6), overlay.colour);
      line.setRight(line.right() - 10);
    }
    const bool several = outline_->report->candidates.size() > 1;
    const QString own = "● " + plain(several ? column_name(outline_->comparison()) : "accumulated");
    return line.adjusted(
        0, 0,
        -8 - text_painter.draw(painter, line, own, TextStyle::Small, theme_.text, Qt::AlignRight),
        0);
  }

  // Where dots would be less than two pixels apart, only the one with the lowest SQNR is painted.
  void paint_dots(QPainter& painter, const Plot& plot, std::size_t first, std::size_t last) const {
    const auto stride = static_cast<std::size_t>(2 * plot.xs.span() / plot.area.width()) + 1;
    std::vector<std::size_t> shown;
    for (std::size_t at = first; at <= last; ++at) {
      if ((at - first) % stride == 0) shown.push_back(at);
      if (dots_[at].db < dots_[shown.back()].db) shown.back() = at;
    }
    painter.setPen(QPen(theme_.wire, 1));
    for (std::size_t at = 1; at < shown.size(); ++at) {
      if (std::isfinite(dots_[shown[at - 1]].db + dots_[shown[at]].db)) {
        painter.drawLine(place(plot, shown[at - 1]), place(plot, shown[at]));
      }
    }
    const double radius =
        std::clamp(plot.area.width() / static_cast<double>(shown.size()) / 2, 1.5, 3.2);
    painter.setPen(Qt::NoPen);
    for (const std::size_t at : shown) {
      const std::string_view tone = sqnr_tone(outline_->measurement(dots_[at].block), bands_);
      painter.setBrush(theme_.strong(tone).darker(theme_.dark ? 100 : 112));
      painter.drawEllipse(place(plot, at), radius, radius);
    }
  }

  std::shared_ptr<const Outline> outline_;
  Bands bands_;
  const Theme& theme_;
  std::vector<Dot> dots_;
  std::vector<Overlay> overlays_;
};

std::vector<DepthChart::Overlay> overlays_for(const Scene& scene,
                                              const std::vector<DepthChart::Dot>& dots) {
  // Other candidates borrow these metatypes' colours, which are easy to tell apart.
  static constexpr std::array tones{"pooling",       "attention", "arithmetic",
                                    "concatenation", "linear",    "resampling"};
  const Outline& outline = scene.outline();
  std::vector<DepthChart::Overlay> overlays;
  if (outline.cache.has_local) {
    DepthChart::Overlay& overlay = overlays.emplace_back("local", scene.theme().strong("fused"));
    overlay.is_joined = false;  // Neighbouring pairs' local errors are unrelated.
    for (const DepthChart::Dot& dot : dots) {
      overlay.measurements.push_back(if_any(outline.pair_figures(dot.block).local));
      overlay.ranking_sqnrs.push_back(outline.cache.local_ranking_sqnrs[dot.block]);
    }
  }
  for (std::size_t other = 0; other < outline.report->candidates.size(); ++other) {
    if (other == outline.presentation.candidate) continue;
    const std::vector<const Measurement*> results =
        same_results(*outline.report, outline.presentation.candidate, other);
    DepthChart::Overlay& overlay =
        overlays.emplace_back(plain(column_name(outline.report->candidates[other])),
                              scene.theme().strong(tones.at(other % tones.size())));
    for (const DepthChart::Dot& dot : dots) {
      overlay.ranking_sqnrs.push_back(
          sortable_db(overlay.measurements.emplace_back(results[outline.blocks[dot.block].index])));
    }
  }
  return overlays;
}

}  // namespace

std::shared_ptr<const Chart> depth_chart(const Scene& scene) {
  std::vector<DepthChart::Dot> dots;
  for (std::size_t block = 0; block < scene.outline().output_block(0); ++block) {
    if (const std::optional<double> db = scene.outline().ranking_sqnr(block)) {
      dots.push_back({block, *db});
    }
  }
  return dots.empty() ? nullptr
                      : std::make_shared<DepthChart>(scene, dots, overlays_for(scene, dots));
}

}  // namespace twinlens
