#include "ui/window/panels/figure_delegate.h"

#include <QApplication>
#include <QPainter>

namespace twinlens {

void FigureDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option,
                           const QModelIndex& index) const {
  const std::string tone = index.data(tone_role).toString().toStdString();
  const QString text = index.data().toString();
  if (tone.empty() || text.isEmpty()) {
    // The first columns hold names, which differ at their ends. Later columns are cut at the end.
    QStyleOptionViewItem cell = option;
    if (index.column() > 1) cell.textElideMode = Qt::ElideRight;
    QStyledItemDelegate::paint(painter, cell, index);
    return;
  }
  QStyleOptionViewItem background = option;
  initStyleOption(&background, index);
  background.text.clear();
  QApplication::style()->drawControl(QStyle::CE_ItemViewItem, &background, painter, option.widget);

  const Theme& theme = session_.scene().theme();
  QRectF chip = QRectF(option.rect).adjusted(2, 2, -3, -2);
  chip.setLeft(
      std::max(chip.left(), chip.right() - option.fontMetrics.horizontalAdvance(text) - 12));
  painter->save();
  painter->setRenderHint(QPainter::Antialiasing);
  painter->setPen(Qt::NoPen);
  painter->setBrush(theme.strong(tone));
  painter->drawRoundedRect(chip, chip.height() / 2, chip.height() / 2);
  painter->setPen(theme.text_on(tone));
  painter->drawText(chip, Qt::AlignCenter, text);
  painter->restore();
}

QSize FigureDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const {
  return {QStyledItemDelegate::sizeHint(option, index).width() + 12,
          option.fontMetrics.height() + 6};
}

}  // namespace twinlens
