#include <QLocale>
#include <algorithm>
#include <cmath>

#include "core/text/wording.h"
#include "ui/paint/chart.h"
#include "ui/paint/text.h"

namespace twinlens {
namespace {

QString count_label(double count) {
  if (count >= 1e9) return QString::number(count / 1e9) + 'G';
  if (count >= 1e6) return QString::number(count / 1e6) + 'M';
  return count >= 1e3 ? QString::number(count / 1e3) + 'k' : QString::number(count);
}

// The texts that depend on what a histogram counts.
struct HistogramTitles {
  const char* chart_prefix;  // Followed by the block's name.
  const char* x_axis;
};

HistogramTitles titles_of(HistogramOf subject) {
  switch (subject) {
    case HistogramOf::Error:
      return {"Error of ", "candidate − reference"};
    case HistogramOf::Weights:
      return {"Weights of ", "weight"};
    case HistogramOf::Values:
      break;
  }
  return {"Values of ", "value"};
}

// Draws one histogram, or both models' on the same axes, with the quantizer's grid if it is known.
class HistogramChart : public Chart {
 public:
  HistogramChart(Histogram histogram, QString title, HistogramOf subject, bool logarithmic,
                 bool dark, std::optional<Grid> grid)
      : grid_(grid),
        histogram_(std::move(histogram)),
        title_(std::move(title)),
        subject_(subject),
        logarithmic_(logarithmic),
        theme_(Theme::of(dark)),
        bins_(std::max(histogram_.counts[Reference].size(), histogram_.counts[Candidate].size())) {}

  QString title() const override { return title_; }
  Range extent() const override { return {histogram_.low, histogram_.high}; }
  double smallest_span() const override { return 4 * (edge(1) - edge(0)); }

  QString readout(double x) const override {
    const std::size_t bin = bin_at(x);
    QString text = QString("%1 to %2:").arg(edge(bin), 0, 'g', 4).arg(edge(bin + 1), 0, 'g', 4);
    for (const Side side : both_sides) {
      if (histogram_.counts[side].empty()) continue;
      text += is_overlay() && side == Candidate ? " against " : " ";
      text +=
          QLocale(QLocale::English).toString(static_cast<qulonglong>(histogram_.counts[side][bin]));
    }
    return text;
  }

  void paint(QPainter& painter, TextPainter& text_painter, const QRectF& bounds,
             const ChartState& state) const override {
    const std::size_t first = bin_at(state.shown.low);
    const std::size_t last = bin_at(state.shown.high);
    std::uint64_t peak = 1;
    for (const auto& counts : histogram_.counts) {
      for (std::size_t bin = first; bin <= last && bin < counts.size(); ++bin) {
        peak = std::max(peak, counts[bin]);
      }
    }
    // A logarithmic axis starts at a count of 0.5, so that a count of 1 has a visible bar.
    const Range heights{level(0), logarithmic_ ? level(peak) + 0.2 : level(peak) * 1.05};
    const Plot plot(bounds, state.shown, heights);
    plot.paint_axes(painter, text_painter, theme_, round_ticks(state.shown, plot.area.width() / 55),
                    titles_of(subject_).x_axis, count_ticks(plot),
                    logarithmic_ ? "elements (log)" : "elements");
    for (const Side side : both_sides) paint_series(painter, plot, side, first, last);
    if (grid_) paint_grid(painter, text_painter, plot, *grid_);

    if (!state.pointer) {
      paint_series_names(painter, text_painter, plot);
      return;
    }
    const std::size_t bin = bin_at(*state.pointer);
    QColor shade = theme_.text;
    shade.setAlpha(45);
    painter.fillRect(QRectF(QPointF(plot.x_of(edge(bin)), plot.area.top()),
                            QPointF(plot.x_of(edge(bin + 1)), plot.area.bottom())) &
                         plot.area,
                     shade);
    text_painter.draw(painter, plot.top_line().adjusted(-44, 0, 0, 0), readout(*state.pointer),
                      TextStyle::Small, theme_.text, Qt::AlignRight);
  }

 private:
  // Whether both models have counts to draw.
  bool is_overlay() const {
    return !histogram_.counts[Reference].empty() && !histogram_.counts[Candidate].empty();
  }

  // The value at the lower edge of a bin.
  double edge(std::size_t bin) const {
    return std::lerp(histogram_.low, histogram_.high,
                     static_cast<double>(bin) / static_cast<double>(bins_));
  }

  std::size_t bin_at(double x) const {
    const double position = (x - histogram_.low) / extent().span() * static_cast<double>(bins_);
    return position > 0
               ? static_cast<std::size_t>(std::min(position, static_cast<double>(bins_ - 1)))
               : 0;
  }

  // The y value at which a count is drawn.
  double level(std::uint64_t count) const {
    return logarithmic_ ? std::log10(std::max(static_cast<double>(count), 0.5))
                        : static_cast<double>(count);
  }

  std::vector<Tick> count_ticks(const Plot& plot) const {
    std::vector<Tick> ticks = round_ticks(plot.ys, plot.area.height() / 20, 1);
    for (Tick& tick : ticks) {
      tick.label = count_label(logarithmic_ ? std::pow(10, tick.value) : tick.value);
    }
    return ticks;
  }

  QColor colour(Side side) const {
    return subject_ == HistogramOf::Error ? theme_.strong("fused") : theme_.series[side];
  }

  // The reference is an area and the candidate a line, so that they differ in more than colour.
  void paint_series(QPainter& painter, const Plot& plot, Side side, std::size_t first,
                    std::size_t last) const {
    const std::vector<std::uint64_t>& counts = histogram_.counts[side];
    if (counts.empty()) return;
    const auto x_of = [&](std::size_t bin) {
      return std::clamp(plot.x_of(edge(bin)), plot.area.left(), plot.area.right());
    };
    QPolygonF steps{QPointF(x_of(first), plot.area.bottom())};
    for (std::size_t bin = first; bin <= last; ++bin) {
      const double y = plot.y_of(level(counts[bin]));
      steps << QPointF(x_of(bin), y) << QPointF(x_of(bin + 1), y);
    }
    steps << QPointF(x_of(last + 1), plot.area.bottom());
    const bool is_line = is_overlay() && side == Candidate;
    QColor fill = colour(side);
    fill.setAlpha(is_line ? 35 : 120);
    painter.setPen(Qt::NoPen);
    painter.setBrush(fill);
    painter.drawPolygon(steps);
    painter.setPen(QPen(colour(side), is_line ? 1.4 : 0.6));
    painter.drawPolyline(steps);
  }

  // Shades the values that the quantizer clips, and draws its levels as ticks if they are at least
  // three pixels apart.
  void paint_grid(QPainter& painter, TextPainter& text_painter, const Plot& plot,
                  const Grid& grid) const {
    const QRectF& area = plot.area;
    const double left = std::clamp(plot.x_of(grid.low()), area.left(), area.right());
    const double right = std::clamp(plot.x_of(grid.high()), area.left(), area.right());
    QColor shade = theme_.strong("bad");
    shade.setAlpha(26);
    for (const QRectF& clipped : {QRectF(area.topLeft(), QPointF(left, area.bottom())),
                                  QRectF(QPointF(right, area.top()), area.bottomRight())}) {
      if (clipped.width() > 0) painter.fillRect(clipped, shade);
      if (clipped.width() > 48) {
        text_painter.draw(painter, QRectF(clipped.left(), area.top(), clipped.width() - 4, 14),
                          "clipped", TextStyle::Small, theme_.muted, Qt::AlignRight);
      }
    }
    painter.setPen(QPen(theme_.text, 1, Qt::DashLine));
    for (const double x : {left, right}) {
      if (x > area.left() && x < area.right()) {
        painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()));
      }
    }
    const double step = area.width() * grid.scale / plot.xs.span();
    if (!std::isfinite(step) || step < 3) return;
    painter.setPen(QPen(theme_.text, 1));
    const double first =
        plot.x_of(grid.low() +
                  (grid.scale * std::max(std::ceil((plot.xs.low - grid.low()) / grid.scale), 0.0)));
    for (int level = 0; level < area.width() && first + (level * step) <= right + 0.01; ++level) {
      const QPointF foot(first + (level * step), area.bottom());
      painter.drawLine(foot, foot - QPointF(0, 5));
    }
  }

  void paint_series_names(QPainter& painter, TextPainter& text_painter, const Plot& plot) const {
    if (!is_overlay()) return;
    QRectF line = plot.top_line();
    for (const Side side : {Candidate, Reference}) {
      line.setRight(line.right() - 17 -
                    text_painter.draw(painter, line, side_name(side), TextStyle::Small, theme_.text,
                                      Qt::AlignRight));
      const double half = side == Reference ? 4.5 : 1;
      painter.fillRect(QRectF(line.right(), line.center().y() - half, 12, 2 * half),
                       side == Reference ? blend(theme_.card, colour(side), 0.55F) : colour(side));
      line.setRight(line.right() - 10);
    }
  }

  std::optional<Grid> grid_;
  Histogram histogram_;
  QString title_;
  HistogramOf subject_;
  bool logarithmic_;
  const Theme& theme_;
  std::size_t bins_;
};

// The range and scale of the quantizer that produced the charted tensor. Absent for an error
// histogram, and under a what-if, which may have changed the quantizer.
std::optional<Grid> grid_of(const Outline& outline, std::size_t block, std::size_t result,
                            HistogramOf subject) {
  if (subject == HistogramOf::Error || outline.comparison().is_what_if()) {
    return std::nullopt;
  }
  const Side side = outline.is_alone() ? Reference : Candidate;
  const ModelInfo& model = outline.model(side);
  for (const std::size_t at : outline.quantizers_in(side, block)) {
    const QuantizerInfo& quantizer = model.quantizers[at];
    const auto made_it = [&](std::size_t node) {
      return model.nodes[node].name == outline.values(block)[result][side];
    };
    if (quantizer.is_bias()) continue;
    if (quantizer.is_weight()
            ? subject == HistogramOf::Weights
            : subject == HistogramOf::Values && std::ranges::any_of(quantizer.nodes, made_it)) {
      return quantizer.grid;
    }
  }
  return std::nullopt;
}

}  // namespace

std::shared_ptr<const Chart> histogram_chart(const Scene& scene, std::size_t block,
                                             std::size_t result, HistogramOf subject,
                                             bool logarithmic) {
  const Outline& outline = scene.outline();
  const Measurement* measurement = nullptr;
  if (subject != HistogramOf::Weights) {
    measurement = outline.measurement(block, result);
  } else if (const Pair* pair = outline.pair(block); pair != nullptr && pair->weight) {
    measurement = &*pair->weight;
  }
  if (measurement == nullptr) return nullptr;
  const std::optional<Histogram>& histogram =
      subject == HistogramOf::Error ? measurement->error_histogram : measurement->histogram;
  if (!histogram) return nullptr;
  QString title = titles_of(subject).chart_prefix + plain(outline.blocks[block].name);
  if (!headline(measurement).empty()) title += ": " + plain(headline(measurement));
  return std::make_shared<HistogramChart>(*histogram, title, subject, logarithmic, scene.dark,
                                          grid_of(outline, block, result, subject));
}

}  // namespace twinlens
