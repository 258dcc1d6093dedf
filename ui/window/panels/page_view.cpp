#include "ui/window/panels/page_view.h"

#include <QMimeData>
#include <QTextDocumentFragment>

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

QMimeData* PageView::createMimeDataFromSelection() const {
  auto* data = new QMimeData;
  data->setText(textCursor().selection().toPlainText().remove(break_mark));
  data->setHtml(textCursor().selection().toHtml().remove(break_mark));
  return data;
}

}  // namespace twinlens
