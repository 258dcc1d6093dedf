#include "ui/export/titled_pictures.h"

#include <algorithm>

#include <utility>
#include "core/diagram/review.h"
#include "core/diagram/sizes.h"
#include "core/text/wording.h"
#include "ui/export/margin_notes.h"
#include "ui/paint/captions.h"
#include "ui/paint/text.h"

namespace twinlens {
namespace {

constexpr double margin = 24;
constexpr double title_height = 52;
constexpr double narrowest_pane = 380;
// A review's image is enlarged only as far as it fits this size, which a pull request shows whole.
constexpr QSizeF review_image(1598, 2398);

// The report's warnings, each broken into lines of at most `width` pixels.
std::vector<QStringList> footnotes(const Scene& scene, double width) {
  std::vector<QStringList> warnings;
  for (const std::string& warning :
       cautions(*scene.outline().report, scene.outline().comparison())) {
    warnings.push_back(TextPainter::wrapped(plain(warning), width));
  }
  return warnings;
}

void paint_footnotes(const PaintContext& context, const std::vector<QStringList>& warnings,
                     QRectF row) {
  const QColor colour = context.scene.theme().text;
  for (const QStringList& lines : warnings) {
    context.text_painter.draw(context.painter, row, "!", TextStyle::Bold, colour);
    for (const QString& line : lines) {
      context.text_painter.draw(context.painter, row.adjusted(24, 0, 0, 0), line, TextStyle::Body,
                                colour);
      row.translate(0, TextPainter::line_height);
    }
  }
}

void paint_title(QPainter& painter, TextPainter& text_painter, const Theme& theme,
                 const QSizeF& size, const QString& title, const QString& subtitle) {
  painter.fillRect(QRectF(QPointF(), size + QSizeF(2, 2)), theme.card);
  const QRectF line(margin, margin - 6, size.width() - (2 * margin), 28);
  text_painter.draw(painter, line, title, TextStyle::Title, theme.text, Qt::AlignLeft,
                    Qt::ElideMiddle);
  text_painter.draw(painter, line.translated(0, 24), subtitle, TextStyle::Body, theme.muted);
}

// Paints one model's heading and, centred below it, the area `part` of its graph, as far as it
// lies in `wanted` of the picture.
void paint_pane(const PaintContext& context, const QRectF& pane, const QRectF& part, bool cropped,
                const QRectF& wanted) {
  const Theme& theme = context.scene.theme();
  context.box(pane, 0, theme.canvas, QPen(theme.border, 1));
  const QRectF heading(pane.topLeft(), QSizeF(pane.width(), heading_height));
  context.box(heading, 0, theme.window, QPen(theme.border, 1));
  paint_heading(context, heading);
  context.painter.save();
  const QPointF origin(pane.center().x() - part.center().x(), heading.bottom() - part.top());
  context.painter.translate(origin);
  if (cropped) context.painter.setClipRect(part, Qt::IntersectClip);
  const QRectF shown = cropped ? part : pane.adjusted(0, heading_height, 0, 0).translated(-origin);
  if (const QRectF visible = shown & wanted.translated(-origin); !visible.isEmpty()) {
    paint_graph(context, visible);
  }
  context.painter.restore();
}

// The cards with their labels, and the frames' titles, for a drawing whose top is at `offset`.
std::vector<Picture::Span> card_spans(const Drawing& drawing, double offset) {
  std::vector<Picture::Span> spans;
  spans.reserve(drawing.placements.size());
  for (const Placement& placement : drawing.placements) {
    const double top = offset + placement.area.y;
    spans.push_back(
        {top - 4, top + (placement.is_frame ? sizes::frame_title : placement.area.height) +
                      sizes::wire_label_room});
  }
  return spans;
}

// A review is headed by the verdict, and any other picture by the models' names.
std::pair<QString, QString> titles_of(const Scene& scene) {
  if (!scene.drawing().is_review) return {scene_title(scene), scene_subtitle(scene)};
  const Verdict verdict =
      verdict_of(*scene.outline().report, scene.outline().comparison(), scene.bands);
  return {plain(verdict.headline), plain(verdict.detail)};
}

}  // namespace

QString scene_title(const Scene& scene) {
  QString reference = plain(model_name(scene.outline().model(Reference)));
  if (scene.outline().is_alone()) return reference;
  return plain(column_name(scene.outline().comparison())) + " against " + reference;
}

QString scene_subtitle(const Scene& scene) {
  const Outline& outline = scene.outline();
  if (outline.report->samples == 0) return "Structure only: not run";
  if (outline.comparison().is_what_if()) {
    return "Hypothetical SQNR in dB, on " + plain(samples_text(*outline.report) + ": " +
                                                  changes_text(outline.comparison().structure));
  }
  return (outline.is_alone() ? "Run on " : "SQNR in dB, on ") +
         plain(samples_text(*outline.report));
}

Picture graph_picture(const Scene& scene, const std::optional<Area>& crop) {
  QRectF part = QRectF(0, 0, scene.drawing().width, scene.drawing().height)
                    .adjusted(-margin, -14, margin, 14);
  if (crop && part.intersects(rectangle(*crop))) part &= rectangle(*crop);
  const std::vector<Side> sides = scene.sides();
  const auto panes = static_cast<double>(sides.size());
  const QSizeF pane(std::max(part.width(), 2 * narrowest_pane / panes),
                    part.height() + heading_height);
  const double width = pane.width() * panes;

  TextPainter measure;
  const QRectF legend(margin, margin + title_height, width, 0);
  const double top = legend.top() + paint_legend(nullptr, measure, scene, legend) + 8;
  const MarginNotes notes(scene, part);
  const std::vector<QStringList> warnings = footnotes(scene, std::min(width, 900.0) - 28);
  double lines = 0;
  for (const QStringList& warning : warnings) lines += static_cast<double>(warning.size());
  const double foot = top + pane.height() + (warnings.empty() ? 0 : 12);
  const QSizeF size(width + notes.size().width() + (2 * margin),
                    std::max(foot + (TextPainter::line_height * lines),
                             top + heading_height + notes.size().height()) +
                        margin);

  const auto paint = [=, titles = titles_of(scene), cropped = crop.has_value()](
                         QPainter& painter, const QRectF& wanted) {
    TextPainter text_painter;
    paint_title(painter, text_painter, scene.theme(), size, titles.first, titles.second);
    paint_legend(&painter, text_painter, scene, legend);
    for (const Side side : sides) {
      // A zoom of 2 turns on every detail that the window shows when zoomed in.
      paint_pane({painter, text_painter, scene, side, 2},
                 QRectF(QPointF(margin + (side == Candidate ? pane.width() : 0), top), pane), part,
                 cropped, wanted);
    }
    const PaintContext context{painter, text_painter, scene, Reference, 2};
    notes.paint(context, {margin + width, top + heading_height});
    paint_footnotes(context, warnings, QRectF(margin, foot, width, TextPainter::line_height));
  };
  Picture picture{scene_title(scene), size, paint, scene.theme().card,
                  card_spans(scene.drawing(), top + heading_height - part.top())};
  if (scene.drawing().is_review) {
    picture.usual_scale =
        std::clamp(size.scaled(review_image, Qt::KeepAspectRatio).width() / size.width(), 1.0, 2.0);
  }
  return picture;
}

Scene review_scene(Scene scene, const Progress& progress) {
  const auto noted = std::views::keys(scene.note_numbers);
  scene.diagram.drawing = std::make_shared<const Drawing>(
      review_drawing(scene.outline(), {noted.begin(), noted.end()}, progress));
  return scene;
}

Picture chart_picture(const Scene& scene, std::shared_ptr<const Chart> chart,
                      std::optional<Range> shown) {
  const QSizeF size(720, 380);
  const QString title = chart->title();
  const Outline& outline = scene.outline();
  // The recipe may have been chosen on fewer samples than the run used, so its chart gives no
  // count.
  const QString subtitle =
      chart->ignores_what_if()
          ? plain(model_name(outline.model(Candidate)) + " against " +
                  model_name(outline.model(Reference)) + ", on the samples that chose the recipe")
          : scene_title(scene) + ", on " + plain(samples_text(*outline.report));
  return {title, size,
          [=, chart = std::move(chart), dark = scene.dark](QPainter& painter,
                                                           const QRectF& /*wanted*/) {
            TextPainter text_painter;
            paint_title(painter, text_painter, Theme::of(dark), size, title, subtitle);
            chart->paint(painter, text_painter,
                         QRectF(QPointF(), size).adjusted(margin, 66, -10, -14),
                         {shown.value_or(chart->extent())});
          }};
}

}  // namespace twinlens
