// The notes of an exported graph, each level with its card.
#pragma once

#include <QStringList>
#include <vector>
#include "ui/paint/graph_painter.h"

namespace twinlens {

class MarginNotes {
 public:
  // For the cards that meet `part` of the drawing.
  MarginNotes(const Scene& scene, const QRectF& part);

  // Empty where there is no note.
  QSizeF size() const { return size_; }
  // `corner` is at the panes' right edge, level with the top of the part.
  void paint(const Brushwork& work, QPointF corner) const;

 private:
  struct Note {
    int number = 0;
    QString name;
    QStringList lines;
    double level = 0;  // Of its card's heading.
    QRectF area;
  };

  std::vector<Note> notes_;
  QSizeF size_{0, 0};
};

}  // namespace twinlens
