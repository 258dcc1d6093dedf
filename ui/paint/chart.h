// The charts. They depend on no widget, so the window and the exports paint them with the same
// code.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "ui/paint/axis.h"
#include "ui/paint/scene.h"

namespace twinlens {

// How the user is viewing a chart.
struct ChartState {
  Range shown;                    // The visible part of the x axis.
  std::optional<double> pointer;  // The x value under the pointer, whose readout is shown.
  std::optional<Item> selected;   // The selected item, which a chart may highlight.
};

// A chart that can be zoomed along its x axis. It holds its data, but no view state. Every `x` is
// in data units.
class Chart {
 public:
  Chart() = default;
  Chart(const Chart&) = delete;
  Chart& operator=(const Chart&) = delete;
  virtual ~Chart() = default;

  // The heading for an exported picture of the chart.
  virtual QString title() const = 0;
  // Whether the chart describes the candidate as its file has it, even while a what-if is shown.
  virtual bool ignores_what_if() const { return false; }
  // The x range that shows all of the data.
  virtual Range extent() const = 0;
  // The shortest x range that the user may zoom in to.
  virtual double smallest_span() const = 0;
  // A line of text with the values of the data nearest to `x`.
  virtual QString readout(double x) const = 0;
  // The block that a click at `x` selects, if the chart shows blocks.
  virtual std::optional<std::size_t> block_at(double /*x*/) const { return std::nullopt; }
  // The index of the point that is drawn nearest to `position`, if the chart is a curve of points
  // and is painted whole into `bounds`.
  virtual std::optional<std::size_t> point_near(const QRectF& /*bounds*/,
                                                QPointF /*position*/) const {
    return std::nullopt;
  }
  // Paints the chart with its axes into `bounds`.
  virtual void paint(QPainter& painter, TextPainter& text_painter, const QRectF& bounds,
                     const ChartState& state) const = 0;
};

// What a histogram counts: a result's values in both models, their error (candidate minus
// reference), or a pair's weights.
enum class HistogramOf : std::uint8_t { Values, Error, Weights };

// A histogram for one of a block's results, or for its weights; null if none was measured.
// `logarithmic` applies to the axis of counts.
std::shared_ptr<const Chart> histogram_chart(const Scene& scene, std::size_t block,
                                             std::size_t result, HistogramOf subject,
                                             bool logarithmic);
// The SQNR of each pair in execution order, with the local SQNR and the other candidates beside it;
// null if no pair has an SQNR.
std::shared_ptr<const Chart> depth_chart(const Scene& scene);

// The range and the SQNR of each channel at one quantizer. `which` is an index into the block's
// `quantizers_with_channels`; null if it is out of range.
std::shared_ptr<const Chart> channels_chart(const Scene& scene, std::size_t block,
                                            std::size_t which);
// The candidate's quantizers in the block for which per-channel statistics were measured.
std::vector<std::size_t> quantizers_with_channels(const Outline& outline, std::size_t block);
// The output's SQNR against the size of the weights, as the recipe keeps more layers in float; null
// if there is no such curve.
std::shared_ptr<const Chart> recipe_chart(const Scene& scene);

// The same for a repair, with a circle around the point after so many steps; null before its first
// point.
std::shared_ptr<const Chart> repair_chart(const Repair& repair, std::size_t steps,
                                          const Theme& theme);

}  // namespace twinlens
