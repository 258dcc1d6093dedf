// Figures in tables and trees.
#pragma once

#include <QStyledItemDelegate>

#include "ui/session/session.h"

namespace twinlens {

// The item role under which a model gives the tone of a cell's chip, from `sqnr_tone`.
inline constexpr int tone_role = Qt::UserRole;

// Paints a cell that has a `tone_role` as a coloured chip, like those in the graphs.
class FigureDelegate : public QStyledItemDelegate {
 public:
  FigureDelegate(const Session& session, QObject* parent)
      : QStyledItemDelegate(parent), session_(session) {}

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override;
  QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;

 private:
  const Session& session_;
};

}  // namespace twinlens
