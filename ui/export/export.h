// Exports graphs, charts and tables to files. The window's dialog and `twinlens export` fill in the
// same options.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "ui/export/picture.h"
#include "ui/paint/chart.h"

namespace twinlens {

// What is exported.
enum class Subject : std::uint8_t {
  Graph,    // The whole graphs.
  Review,   // Only the changes and the findings, with their neighbours.
  View,     // The part of the graphs that is on screen.
  Module,   // The graphs of one module.
  Depth,    // The chart of SQNR along the model.
  Recipe,   // The chart of output SQNR against the size of the weights.
  Values,   // The histogram of one pair's values.
  Error,    // The histogram of one pair's error.
  Weights,  // The histogram of one pair's weights.
  Channels  // The chart of the channels at one of a pair's quantizers.
};

// Whether the subject is a chart of one pair, which `ExportOptions::name` must name.
constexpr bool is_pair_chart(Subject subject) {
  return subject == Subject::Values || subject == Subject::Error || subject == Subject::Weights ||
         subject == Subject::Channels;
}

// Whether the subject is a chart, and not the graphs or a part of them.
constexpr bool is_chart(Subject subject) {
  return subject == Subject::Depth || subject == Subject::Recipe || is_pair_chart(subject);
}

// What to export, and how. The file format follows from the file name.
struct ExportOptions {
  Subject subject = Subject::Graph;
  std::string name;         // The module's path, or the name of the charted pair.
  Area view;                // For `Subject::View`: the area of the drawing to export.
  bool expand_all = false;  // Opens every group first. `Subject::View` and charts ignore it.
  double scale = 0;         // For PNG: image pixels per drawing pixel; 0 chooses automatically.

  // For charts: which of the pair's results or, for `Subject::Channels`, which of its
  // `quantizers_with_channels`.
  std::size_t result = 0;
  bool logarithmic = true;     // Whether a histogram's counts are on a log scale.
  std::optional<Range> shown;  // The part of a chart's x axis to export; all of it if absent.
};

// A file format that a scene can be exported in.
struct Format {
  // Identifies the format in code.
  enum class Kind : std::uint8_t { Png, Svg, Pdf, Html, Markdown, Csv, Dot };

  Kind kind;
  const char* suffix;  // In lower case, without the dot.
  const char* title;   // As the export dialog shows it.
  bool takes_charts;   // Whether a single chart can be exported in this format.
};

// All formats, in the order in which the export dialog lists them.
std::span<const Format> export_formats();

// The format that the path's suffix names, in any letter case. Throws Error if there is none.
const Format& format_of(const std::filesystem::path& path);
// Writes the export to `path`, in the format of its suffix. On failure it throws Error or
// Cancelled, and writes nothing.
void export_file(const Scene& scene, const ExportOptions& options,
                 const std::filesystem::path& path, const Progress& progress = {});
// Returns the export as an image, for the clipboard. Throws Error or Cancelled.
QImage export_image(const Scene& scene, const ExportOptions& options,
                    const Progress& progress = {});

}  // namespace twinlens
