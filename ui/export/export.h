// Everything that can be exported. The window's dialog and `twinlens export` fill in the same
// options.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "ui/export/picture.h"
#include "ui/paint/chart.h"

namespace twinlens {

enum class Subject : std::uint8_t {
  Graph,
  View,
  Module,
  Depth,
  Recipe,
  Values,
  Error,
  Weights,
  Channels
};

constexpr bool is_chart(Subject subject) { return subject >= Subject::Depth; }

struct ExportOptions {
  Subject subject = Subject::Graph;
  std::string name;  // The module's path, or the name of a histogram's pair.
  Area view;         // For Subject::View.
  bool expand_all = false;
  double scale = 0;  // For PNG; see `to_image`.

  // For charts.
  std::size_t result = 0;  // Or, for channels, which of the pair's quantizers.
  bool logarithmic = true;
  std::optional<Range> shown;
};

struct Format {
  const char* suffix;
  const char* title;
  bool takes_charts;
};

std::span<const Format> export_formats();

// These throw Error, or Cancelled, and then write nothing.
const Format& format_of(const std::filesystem::path& path);
void export_file(const Scene& scene, const ExportOptions& options,
                 const std::filesystem::path& path, const Progress& progress = {});
// For the clipboard.
QImage export_image(const Scene& scene, const ExportOptions& options,
                    const Progress& progress = {});

}  // namespace twinlens
