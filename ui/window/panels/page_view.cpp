#include "ui/window/panels/page_view.h"

#include <QAbstractTextDocumentLayout>
#include <QMimeData>
#include <QTextDocumentFragment>
#include <cmath>

namespace twinlens {

PageView::PageView(const QString& name, const QString& description) {
  setObjectName(name);
  setAccessibleName(description);
  setFrameShape(NoFrame);
  setOpenLinks(false);
  connect(this, &QTextBrowser::anchorClicked, this, [this](const QUrl& address) {
    if (const auto link = PageLink::from_address(address.toString())) emit link_clicked(*link);
  });
}

void PageView::fit_to_text() {
  setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setMinimumWidth(1);
  document()->setDocumentMargin(0);
  connect(
      document()->documentLayout(), &QAbstractTextDocumentLayout::documentSizeChanged, this,
      [this](const QSizeF& size) { setFixedHeight(static_cast<int>(std::ceil(size.height()))); });
}

QMimeData* PageView::createMimeDataFromSelection() const {
  auto* data = new QMimeData;
  data->setText(textCursor().selection().toPlainText().remove(break_mark));
  data->setHtml(textCursor().selection().toHtml().remove(break_mark));
  return data;
}

}  // namespace twinlens
