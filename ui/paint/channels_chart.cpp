#include <QPolygonF>
#include "core/text/wording.h"
#include "ui/paint/chart.h"
#include "ui/paint/text.h"

namespace twinlens {
namespace {

// Draws each channel's range of values as a bar, coloured by the channel's SQNR.
class ChannelsChart : public Chart {
 public:
  ChannelsChart(const Scene& scene, std::string_view quantizer, Channels channels)
      : name_(plain(quantizer)),
        channels_(std::move(channels)),
        bands_(scene.bands),
        theme_(scene.theme()) {}

  QString title() const override { return "Channels of " + name_; }
  Range extent() const override { return {-0.5, static_cast<double>(channels_.count) - 0.5}; }
  double smallest_span() const override { return 4.0 * static_cast<double>(channels_.width); }

  QString readout(double x) const override {
    const std::size_t at = entry_at(x);
    const std::size_t first = at * channels_.width;
    const std::size_t last = std::min(first + channels_.width, channels_.count) - 1;
    const std::optional<double>& db = channels_.sqnr_db[at];
    return (first == last ? QString("channel %1").arg(first)
                          : QString("channels %1 to %2").arg(first).arg(last)) +
           QString(": %1 to %2")
               .arg(channels_.low[at], 0, 'g', 3)
               .arg(channels_.high[at], 0, 'g', 3) +
           (db ? ", " + plain(decibels_text(*db)) : "");
  }

  void paint(QPainter& painter, TextPainter& text_painter, const QRectF& bounds,
             const ChartState& state) const override {
    const std::size_t first = entry_at(state.shown.low);
    const std::size_t last = entry_at(state.shown.high);
    Range heights{0, 1e-30};
    for (std::size_t at = first; at <= last; ++at) {
      heights = {std::min(heights.low, channels_.low[at]),
                 std::max(heights.high, channels_.high[at])};
    }
    heights.high += 0.12 * heights.span();
    const Plot plot(bounds, state.shown, heights);
    plot.paint_axes(painter, text_painter, theme_,
                    round_ticks(state.shown, plot.area.width() / 55, 1), "channel",
                    round_ticks(heights, plot.area.height() / 20), "range");
    for (std::size_t at = first; at <= last; ++at) paint_bar(painter, plot, at);
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme_.text);
    for (const std::size_t channel : channels_.outliers) {
      const QPointF tip(plot.x_of(static_cast<double>(channel)), plot.area.top() + 7);
      if (plot.area.contains(tip)) {
        painter.drawConvexPolygon(QPolygonF{tip, tip + QPointF(-4, -7), tip + QPointF(4, -7)});
      }
    }
    const QString key =
        QString(channels_.outliers.empty() ? "" : "▾ outlier; ") + "coloured by SQNR";
    text_painter.draw(painter, plot.top_line().adjusted(-44, 0, 0, 0),
                      state.pointer ? readout(*state.pointer) : key, TextStyle::Small,
                      state.pointer ? theme_.text : theme_.muted, Qt::AlignRight);
  }

 private:
  // The index of the bar at `x`. One bar stands for `channels_.width` neighbouring channels.
  std::size_t entry_at(double x) const {
    return std::min(static_cast<std::size_t>(std::max(std::round(x), 0.0)) / channels_.width,
                    channels_.low.size() - 1);
  }

  void paint_bar(QPainter& painter, const Plot& plot, std::size_t at) const {
    const double left = plot.x_of(static_cast<double>(at * channels_.width) - 0.5);
    const double width = plot.x_of(static_cast<double>((at + 1) * channels_.width) - 0.5) - left;
    const double top = plot.y_of(channels_.high[at]);
    Measurement figure;
    if (channels_.sqnr_db[at]) figure.sqnr = Sqnr{channels_.sqnr_db[at]};
    const QRectF bar(left, top - 1, width > 4 ? width - 1 : std::max(width, 1.0),
                     plot.y_of(channels_.low[at]) - top + 1);
    painter.fillRect(bar & plot.area, theme_.strong(sqnr_tone(&figure, bands_)));
  }

  QString name_;
  Channels channels_;
  Bands bands_;
  const Theme& theme_;
};

}  // namespace

std::vector<std::size_t> quantizers_with_channels(const Outline& outline, std::size_t block) {
  std::vector<std::size_t> quantizers = outline.quantizers_in(Candidate, block);
  std::erase_if(quantizers, [&](std::size_t at) {
    return !outline.comparison().measurements.of_quantizer(at).channels;
  });
  return quantizers;
}

std::shared_ptr<const Chart> channels_chart(const Scene& scene, std::size_t block,
                                            std::size_t which) {
  const std::vector<std::size_t> quantizers = quantizers_with_channels(scene.outline(), block);
  if (which >= quantizers.size()) return nullptr;
  const Comparison& comparison = scene.outline().comparison();
  return std::make_shared<ChannelsChart>(
      scene, scene.outline().cache.quantizer_names[Candidate][quantizers[which]],
      comparison.measurements.of_quantizer(quantizers[which]).channels.value_or(Channels()));
}

}  // namespace twinlens
