// Shows the user's notes in the right margin of an exported graph.
#pragma once

#include <QStringList>
#include <vector>
#include "ui/paint/graph_painter.h"

namespace twinlens {

// Lays out and paints the notes. Each is level with its card, or lower if an earlier note is in the
// way.
class MarginNotes {
 public:
  // Lays out the notes of the cards that intersect `part`, an area of the drawing.
  MarginNotes(const Scene& scene, const QRectF& part);

  // The room that the notes need; zero if there are none.
  QSizeF size() const { return size_; }
  // Paints the notes. `corner` is on the right edge of the last pane, level with the top of `part`.
  void paint(const PaintContext& context, QPointF corner) const;

 private:
  struct Note {
    int number = 0;
    QString name;       // The block's name.
    QStringList lines;  // The note's text, wrapped.
    double level = 0;   // The y of the card's title line, from the top of `part`.
    QRectF area;        // The note's box, relative to `corner`.
  };

  std::vector<Note> notes_;
  QSizeF size_{0, 0};
};

}  // namespace twinlens
