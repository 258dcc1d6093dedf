#include "ui/export/export.h"

#include <algorithm>
#include <array>

#include "core/base/atomic_file.h"
#include "core/base/error.h"
#include "core/text/markdown.h"
#include "core/text/pair_table.h"
#include "ui/export/dot_writer.h"
#include "ui/export/html_writer.h"
#include "ui/export/titled_pictures.h"

namespace twinlens {
namespace {

constexpr auto formats = std::to_array<Format>({
    {Format::Kind::Png, "png", "PNG picture", true},
    {Format::Kind::Svg, "svg", "SVG picture", true},
    {Format::Kind::Pdf, "pdf", "PDF document", true},
    {Format::Kind::Html, "html", "HTML report", false},
    {Format::Kind::Markdown, "md", "Markdown summary", false},
    {Format::Kind::Csv, "csv", "CSV table", false},
    {Format::Kind::Dot, "dot", "Graphviz DOT", false},
});

// The group with this key or, failing that, this name. Throws Error if there is none.
std::size_t module_named(const Outline& outline, const std::string& name) {
  if (const auto group = outline.find_group(name); group && *group != 0) return *group;
  const auto named = std::ranges::find(outline.groups, name, &Group::name);
  if (named != outline.groups.end() && !name.empty()) {
    return static_cast<std::size_t>(named - outline.groups.begin());
  }
  if (outline.groups.size() == 1) {
    fail("The model has no module to export. Export the whole graph.");
  }
  fail(R"(The model has no module "{}" with more than one pair in it. Name one such as "{}".)",
       name, outline.groups[1].name);
}

// Lays the scene out again if the options ask for a review, one module or all groups open. It uses
// a new `DrawingBuilder`, since the window may be using the scene's on another thread.
Scene redrawn(Scene scene, const ExportOptions& options, const Progress& progress) {
  if (options.subject == Subject::Review) {
    if (scene.outline().is_alone()) {
      fail("A review shows what differs between two models. Add a candidate.");
    }
    return review_scene(std::move(scene), progress);
  }
  const bool expands = options.expand_all && options.subject != Subject::View;
  if (is_chart(options.subject) || (!expands && options.subject != Subject::Module)) return scene;
  const std::size_t root =
      options.subject == Subject::Module ? module_named(scene.outline(), options.name) : 0;
  if (expands) scene.diagram.expansion.assign(scene.diagram.expansion.size(), true);
  scene.diagram.drawing = std::make_shared<const Drawing>(
      DrawingBuilder(scene.diagram.outline).draw(scene.diagram.expansion, progress, root));
  return scene;
}

std::optional<Area> crop_of(const ExportOptions& options) {
  return options.subject == Subject::View ? std::optional(options.view) : std::nullopt;
}

// What the histogram counts, for one of the three subjects that are histograms.
HistogramOf histogram_of(Subject subject) {
  if (subject == Subject::Error) return HistogramOf::Error;
  return subject == Subject::Weights ? HistogramOf::Weights : HistogramOf::Values;
}

std::shared_ptr<const Chart> chart_of(const Scene& scene, const ExportOptions& options) {
  const Outline& outline = scene.outline();
  if (outline.report->samples == 0 && options.subject != Subject::Weights) {
    fail("There is nothing to chart before a run. Run the models on samples first.");
  }
  if (options.subject == Subject::Depth) return depth_chart(scene);
  if (options.subject == Subject::Recipe) return recipe_chart(scene);
  const auto block = std::ranges::find(outline.blocks, options.name, &Block::name);
  if (block == outline.blocks.end()) {
    fail("There is no pair \"{}\". Name one as the table of pairs does.", options.name);
  }
  const auto index = static_cast<std::size_t>(block - outline.blocks.begin());
  if (options.subject == Subject::Channels) return channels_chart(scene, index, options.result);
  return histogram_chart(scene, index, options.result, histogram_of(options.subject),
                         options.logarithmic);
}

Picture picture_of(const Scene& scene, const ExportOptions& options) {
  if (!is_chart(options.subject)) return graph_picture(scene, crop_of(options));
  auto chart = chart_of(scene, options);
  if (!chart) fail("That chart has no data here. Choose another chart, or another pair.");
  return chart_picture(scene, std::move(chart), options.shown);
}

std::string markdown_of(const Scene& scene) {
  std::vector<NamedNote> notes;
  notes.reserve(scene.note_numbers.size());
  for (const auto& [block, number] : scene.note_numbers) {
    notes.push_back({scene.outline().blocks[block].name, scene.note_on(block)});
  }
  return report_markdown(*scene.outline().report, scene.bands, notes);
}

// The contents of the exported file.
QByteArray encode(const Scene& scene, const ExportOptions& options, Format::Kind kind) {
  switch (kind) {
    case Format::Kind::Csv:
      return QByteArray::fromStdString(pairs_csv(*scene.outline().report));
    case Format::Kind::Markdown:
      return QByteArray::fromStdString(markdown_of(scene));
    case Format::Kind::Dot:
      return to_dot(scene, crop_of(options));
    case Format::Kind::Html:
      return to_html(scene, crop_of(options));
    case Format::Kind::Png:
      return to_png(picture_of(scene, options), options.scale);
    case Format::Kind::Svg:
      return to_svg(picture_of(scene, options));
    case Format::Kind::Pdf:
      break;
  }
  return to_pdf(picture_of(scene, options));
}

}  // namespace

std::span<const Format> export_formats() { return formats; }

const Format& format_of(const std::filesystem::path& path) {
  const QString suffix = QString::fromStdString(path.extension().string()).mid(1).toLower();
  for (const Format& format : formats) {
    if (suffix == format.suffix) return format;
  }
  fail(
      "{}: Twinlens cannot write this kind of file. End the name in .png, .svg, .pdf, .html, .md, "
      ".csv, "
      ".dot or .mlir.",
      path.string());
}

void export_file(const Scene& scene, const ExportOptions& options,
                 const std::filesystem::path& path, const Progress& progress) {
  const Format& format = format_of(path);
  progress.report("Exporting " + path.filename().string());
  QByteArray bytes;
  try {
    if (is_chart(options.subject) && !format.takes_charts) {
      fail("A chart is a picture. Use .png, .svg or .pdf.");
    }
    bytes = encode(redrawn(scene, options, progress), options, format.kind);
  } catch (const Error& error) {
    fail("{}: not written. {}", path.string(), error.what());
  }
  progress.check();
  write_file(path, {bytes.constData(), static_cast<std::size_t>(bytes.size())});
}

QImage export_image(const Scene& scene, const ExportOptions& options, const Progress& progress) {
  return to_image(picture_of(redrawn(scene, options, progress), options), options.scale);
}

}  // namespace twinlens
