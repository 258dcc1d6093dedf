// Paints a cell's SQNR as the chip that the graphs use.
#pragma once

#include <QStyledItemDelegate>

#include "ui/session/session.h"

namespace twinlens {

// A cell that has this role holds the chip's tone in it.
inline constexpr int tone_role = Qt::UserRole;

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
