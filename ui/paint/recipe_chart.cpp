#include <QPolygonF>
#include <algorithm>
#include <ranges>
#include "core/base/printable.h"
#include "core/text/metric_text.h"
#include "core/text/wording.h"
#include "ui/paint/chart.h"
#include "ui/paint/text.h"

namespace twinlens {
namespace {

double megabytes(const Recipe::Point& point) {
  return static_cast<double>(point.weight_bytes) / 1e6;
}

// Draws the recipe search's curve and its target, and circles the chosen point.
class RecipeChart : public Chart {
 public:
  // `noun` names what its points count.
  RecipeChart(Recipe recipe, const Theme& theme, const char* noun = "layer")
      : recipe_(std::move(recipe)), theme_(theme), noun_(noun) {}

  QString title() const override {
    return plain(figure_title()) + " against the size of the weights";
  }
  bool ignores_what_if() const override { return true; }
  double smallest_span() const override { return extent().span() / 100; }

  Range extent() const override {
    const auto [low, high] = std::ranges::minmax(recipe_.curve | std::views::transform(megabytes));
    const double margin = std::max({(high - low) * 0.06, high * 0.02, 1e-6});
    return {low - margin, high + margin};
  }

  QString readout(double x) const override { return label(nearest(x)); }

  std::optional<std::size_t> point_near(const QRectF& bounds, QPointF position) const override {
    const Plot plot(bounds, extent(), heights());
    const auto nearest =
        std::ranges::min_element(recipe_.curve, {}, [&](const Recipe::Point& point) {
          return QLineF(place_of(point, plot), position).length();
        });
    return nearest - recipe_.curve.begin();
  }

  void paint(QPainter& painter, TextPainter& text_painter, const QRectF& bounds,
             const ChartState& state) const override {
    const double goal = target_height();
    const Plot plot(bounds, state.shown, heights());
    plot.paint_axes(painter, text_painter, theme_, round_ticks(state.shown, plot.area.width() / 60),
                    "weights (MB)", round_ticks(plot.ys, plot.area.height() / 20), axis_title());
    const double target = plot.y_of(goal);
    painter.setPen(QPen(theme_.muted, 1, Qt::DashLine));
    painter.drawLine(QPointF(plot.area.left(), target), QPointF(plot.area.right(), target));
    text_painter.draw(painter, QRectF(plot.area.left() + 4, target - 15, 100, 14), "target",
                      TextStyle::Small, theme_.muted);
    const auto place = [&](const Recipe::Point& point) { return place_of(point, plot); };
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
    if (const std::optional<Recipe::Point> point = held_out()) {
      paint_held_out(painter, text_painter, plot, place(*point), value_text(*point));
    }
    text_painter.draw(painter, plot.top_line(), label(marked), TextStyle::Small, theme_.text,
                      Qt::AlignRight);
  }

 private:
  Range heights() const {
    const double goal = target_height();
    std::vector<Recipe::Point> points = recipe_.curve;
    if (const std::optional<Recipe::Point> point = held_out()) points.push_back(*point);
    Range all{goal, goal};
    for (const Recipe::Point& point : points) {
      const double height = std::isfinite(height_of(point)) ? height_of(point) : goal;
      all = {std::min(all.low, height), std::max(all.high, height)};
    }
    const double margin =
        recipe_.targets_metric() ? std::max({all.span() / 20, std::abs(goal) / 1000, 1e-9}) : 1;
    return {all.low - (2 * margin), all.high + (3 * margin)};
  }

  QPointF place_of(const Recipe::Point& point, const Plot& plot) const {
    return {plot.x_of(megabytes(point)),
            plot.y_of(std::clamp(height_of(point), plot.ys.low, plot.ys.high))};
  }

  // The chart shows the figure that the target is set in. Shares are drawn in per cent.
  RecipeMetric metric() const { return recipe_.metric.value_or(RecipeMetric()); }
  double metric_scale() const { return is_share(metric().kind) ? 100 : 1; }

  std::string figure_title() const {
    return std::string(recipe_.targets_metric() ? metric_name(metric().kind).title
                                                : figure::output_sqnr.title);
  }

  QString axis_title() const {
    if (!recipe_.targets_metric()) return "output SQNR (dB)";
    return plain(metric_phrase(metric().kind)) + (is_share(metric().kind) ? " (%)" : "");
  }

  double target_height() const {
    if (!recipe_.targets_metric()) return recipe_.target_db;
    const double drop = metric().max_drop.value_or(0);
    return metric_scale() *
           (metric().reference.value_or(0) + (is_higher_better(metric().kind) ? -drop : drop));
  }

  double height_of(const Recipe::Point& point) const {
    if (!recipe_.targets_metric()) return sortable_db(point.output);
    const double worst =
        (is_higher_better(metric().kind) ? -1 : 1) * std::numeric_limits<double>::infinity();
    return metric_scale() * point.metric.value_or(worst);
  }

  std::string value_text(const Recipe::Point& point) const {
    return recipe_.targets_metric() ? metric_value_text(metric().kind, point.metric)
                                    : sqnr_text(point.output);
  }

  std::optional<Recipe::Point> held_out() const {
    if (!recipe_.check) return std::nullopt;
    return Recipe::Point{recipe_.result.layers, recipe_.result.weight_bytes, recipe_.check->after,
                         recipe_.check->metric_after};
  }

  // Marks the recipe's result on the samples that did not choose it, and explains the mark.
  void paint_held_out(QPainter& painter, TextPainter& text_painter, const Plot& plot,
                      const QPointF& point, const std::string& value) const {
    const auto mark = [&](const QPointF& centre) {
      painter.fillRect(QRectF(centre - QPointF(3, 3), QSizeF(6, 6)), theme_.series[Reference]);
    };
    if (point.x() >= plot.area.left() && point.x() <= plot.area.right()) mark(point);
    // The key stands above the plot, where it cannot be taken for a point.
    const QRectF line = plot.top_line();
    mark({line.left() + 3, line.center().y()});
    text_painter.draw(painter, line.adjusted(11, 0, -line.width() / 2, 0),
                      plain("on held-out samples: " + value), TextStyle::Small, theme_.text);
  }

  const Recipe::Point& nearest(double x) const {
    return *std::ranges::min_element(recipe_.curve, {}, [&](const Recipe::Point& point) {
      return std::abs(megabytes(point) - x);
    });
  }

  QString label(const Recipe::Point& point) const {
    return plain(counted(point.layers, noun_) + " changed: " + value_text(point) + ", " +
                 megabytes_text(point.weight_bytes));
  }

  Recipe recipe_;
  const Theme& theme_;
  const char* noun_;
};

}  // namespace

std::shared_ptr<const Chart> recipe_chart(const Scene& scene) {
  const std::optional<Recipe>& recipe = scene.outline().comparison().diagnosis.recipe;
  return recipe && !recipe->curve.empty() ? std::make_shared<RecipeChart>(*recipe, scene.theme())
                                          : nullptr;
}

std::shared_ptr<const Chart> repair_chart(const Repair& repair, std::size_t steps,
                                          const Theme& theme) {
  if (steps >= repair.curve.size()) return nullptr;
  Recipe curve{.target_db = repair.target_db.value_or(usual_repair_aim_db),
               .result = repair.curve[steps],
               .curve = repair.curve,
               .metric = repair.metric};
  return std::make_shared<RecipeChart>(std::move(curve), theme, "quantizer");
}

}  // namespace twinlens
