#include <QPolygonF>
#include <algorithm>
#include <ranges>
#include "core/base/printable.h"
#include "core/text/wording.h"
#include "ui/paint/chart.h"
#include "ui/paint/text.h"

namespace twinlens {
namespace {

double megabytes(const Recipe::Point& point) {
  return static_cast<double>(point.weight_bytes) / 1e6;
}

// Draws the recipe search's curve and the target SQNR, and circles the chosen point.
class RecipeChart : public Chart {
 public:
  RecipeChart(Recipe recipe, const Theme& theme) : recipe_(std::move(recipe)), theme_(theme) {}

  QString title() const override { return "Output SQNR against the size of the weights"; }
  bool ignores_what_if() const override { return true; }
  double smallest_span() const override { return extent().span() / 100; }

  Range extent() const override {
    const auto [low, high] = std::ranges::minmax(recipe_.curve | std::views::transform(megabytes));
    const double margin = std::max({(high - low) * 0.06, high * 0.002, 1e-6});
    return {low - margin, high + margin};
  }

  QString readout(double x) const override { return label(nearest(x)); }

  void paint(QPainter& painter, TextPainter& text_painter, const QRectF& bounds,
             const ChartState& state) const override {
    Range heights{recipe_.target_db, recipe_.target_db};
    for (const Recipe::Point& point : recipe_.curve) {
      const double db = point.output.db.value_or(recipe_.target_db);
      heights = {std::min(heights.low, db), std::max(heights.high, db)};
    }
    if (recipe_.check) {
      const double db = recipe_.check->after.db.value_or(recipe_.target_db);
      heights = {std::min(heights.low, db), std::max(heights.high, db)};
    }
    const Plot plot(bounds, state.shown, {heights.low - 2, heights.high + 3});
    plot.paint_axes(painter, text_painter, theme_, round_ticks(state.shown, plot.area.width() / 60),
                    "weights (MB)", round_ticks(plot.ys, plot.area.height() / 20),
                    "output SQNR (dB)");
    const double target = plot.y_of(recipe_.target_db);
    painter.setPen(QPen(theme_.muted, 1, Qt::DashLine));
    painter.drawLine(QPointF(plot.area.left(), target), QPointF(plot.area.right(), target));
    text_painter.draw(painter, QRectF(plot.area.left() + 4, target - 15, 100, 14), "target",
                      TextStyle::Small, theme_.muted);
    const auto place = [&](const Recipe::Point& point) {
      return QPointF(plot.x_of(megabytes(point)),
                     plot.y_of(std::clamp(sortable_db(point.output), plot.ys.low, plot.ys.high)));
    };
    painter.save();
    painter.setClipRect(plot.area.adjusted(0, -6, 0, 6));
    QPolygonF line;
    for (const Recipe::Point& point : recipe_.curve) line << place(point);
    painter.setPen(QPen(theme_.series[Candidate], 1.4));
    painter.setBrush(theme_.series[Candidate]);
    painter.drawPolyline(line);
    for (const QPointF& point : line) painter.drawEllipse(point, 2.4, 2.4);
    const Recipe::Point& marked = state.pointer ? nearest(*state.pointer) : recipe_.result;
    painter.setPen(QPen(theme_.text, 1.2));
    painter.setBrush(Qt::NoBrush);
    painter.drawEllipse(place(marked), 6, 6);
    painter.restore();
    if (recipe_.check) {
      const Recipe::Point held_out{recipe_.result.layers, recipe_.result.weight_bytes,
                                   recipe_.check->after};
      paint_held_out(painter, text_painter, plot, place(held_out), held_out.output);
    }
    text_painter.draw(painter, plot.top_line(), label(marked), TextStyle::Small, theme_.text,
                      Qt::AlignRight);
  }

 private:
  // Marks the recipe's result on the samples that did not choose it, and explains the mark.
  void paint_held_out(QPainter& painter, TextPainter& text_painter, const Plot& plot,
                      const QPointF& point, const Sqnr& output) const {
    const auto mark = [&](const QPointF& centre) {
      painter.fillRect(QRectF(centre - QPointF(3, 3), QSizeF(6, 6)), theme_.series[Reference]);
    };
    if (point.x() >= plot.area.left() && point.x() <= plot.area.right()) mark(point);
    // The key stands above the plot, where it cannot be taken for a point.
    const QRectF line = plot.top_line();
    mark({line.left() + 3, line.center().y()});
    text_painter.draw(painter, line.adjusted(11, 0, -line.width() / 2, 0),
                      plain("on held-out samples: " + sqnr_text(output)), TextStyle::Small,
                      theme_.text);
  }

  const Recipe::Point& nearest(double x) const {
    return *std::ranges::min_element(recipe_.curve, {}, [&](const Recipe::Point& point) {
      return std::abs(megabytes(point) - x);
    });
  }

  static QString label(const Recipe::Point& point) {
    return plain(counted(point.layers, "layer") + " in float: " + sqnr_text(point.output) + ", " +
                 megabytes_text(point.weight_bytes));
  }

  Recipe recipe_;
  const Theme& theme_;
};

}  // namespace

std::shared_ptr<const Chart> recipe_chart(const Scene& scene) {
  const std::optional<Recipe>& recipe = scene.outline().comparison().diagnosis.recipe;
  return recipe && !recipe->curve.empty() ? std::make_shared<RecipeChart>(*recipe, scene.theme())
                                          : nullptr;
}

}  // namespace twinlens
