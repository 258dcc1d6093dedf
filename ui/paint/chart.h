// The charts, apart from any widget, so that the window and the exports paint the same ones.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "ui/paint/axis.h"
#include "ui/paint/scene.h"

namespace twinlens {

struct ChartState {
  Range shown;                    // Along x.
  std::optional<double> pointer;  // The x value to read out.
  std::optional<Item> selected;
};

class Chart {
 public:
  Chart() = default;
  Chart(const Chart&) = delete;
  Chart& operator=(const Chart&) = delete;
  virtual ~Chart() = default;

  virtual QString title() const = 0;
  // Whether its figures stay the file's under a what-if.
  virtual bool is_of_the_file() const { return false; }
  virtual Range extent() const = 0;
  // The least that zooming may show.
  virtual double narrowest() const = 0;
  virtual QString readout(double x) const = 0;
  virtual std::optional<std::size_t> block_at(double /*x*/) const { return std::nullopt; }
  virtual void paint(QPainter& painter, Lettering& lettering, const QRectF& bounds,
                     const ChartState& state) const = 0;
};

enum class HistogramOf : std::uint8_t { Values, Error, Weights };

// Each is null where there is nothing to chart.
std::shared_ptr<const Chart> histogram_chart(const Scene& scene, std::size_t block,
                                             std::size_t result, HistogramOf subject,
                                             bool logarithmic);
std::shared_ptr<const Chart> depth_chart(const Scene& scene);

// `which` counts among `channelled_quantizers`.
std::shared_ptr<const Chart> channels_chart(const Scene& scene, std::size_t block,
                                            std::size_t which);
std::vector<const QuantizerInfo*> channelled_quantizers(const Outline& outline, std::size_t block);
std::shared_ptr<const Chart> recipe_chart(const Scene& scene);

}  // namespace twinlens
