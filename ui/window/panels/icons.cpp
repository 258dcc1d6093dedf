#include "ui/window/panels/icons.h"

#include <QFile>
#include <QGuiApplication>
#include <QIconEngine>
#include <QPainter>
#include <QPalette>
#include <QPixmapCache>
#include <QSvgRenderer>

namespace twinlens {
namespace {

class TintedSvg : public QIconEngine {
 public:
  explicit TintedSvg(QByteArray svg) : svg_(std::move(svg)) {}

  QIconEngine* clone() const override { return new TintedSvg(svg_); }

  void paint(QPainter* painter, const QRect& area, QIcon::Mode mode,
             QIcon::State /*state*/) override {
    QSvgRenderer(tinted(mode)).render(painter, area);
  }

  QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
    const QString key = QString("%1x%2").arg(size.width()).arg(size.height()) + tinted(mode);
    QPixmap result;
    if (QPixmapCache::find(key, &result)) return result;
    result = QPixmap(size);
    result.fill(Qt::transparent);
    QPainter painter(&result);
    paint(&painter, result.rect(), mode, state);
    painter.end();
    QPixmapCache::insert(key, result);
    return result;
  }

 private:
  QByteArray tinted(QIcon::Mode mode) const {
    const QColor ink = QGuiApplication::palette().color(
        mode == QIcon::Disabled ? QPalette::Disabled : QPalette::Active, QPalette::ButtonText);
    return QByteArray(svg_).replace("currentColor", ink.name().toUtf8());
  }

  QByteArray svg_;
};

}  // namespace

QIcon icon(const QString& name) {
  QFile file(":/icons/" + name + ".svg");
  return file.open(QIODevice::ReadOnly) ? QIcon(new TintedSvg(file.readAll())) : QIcon();
}

}  // namespace twinlens
