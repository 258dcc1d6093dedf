// A view for the pages of item_text.h.
#pragma once

#include <QMimeData>
#include <QTextBrowser>

#include "ui/window/panels/page_link.h"

namespace twinlens {

// A zero-width space, which marks where a long name may wrap.
inline constexpr QChar break_mark(0x200b);

// Shows rich text. It reports clicks on links instead of following them, and leaves `break_mark`
// out of copied text.
class PageView : public QTextBrowser {
  Q_OBJECT

 public:
  // `name` is the object name, and `description` is what a screen reader announces.
  PageView(const QString& name, const QString& description);

  // Makes the view always as tall as its text, for use inside something else that scrolls.
  void fit_to_text();

 signals:
  // The user has clicked a link in the page.
  void link_clicked(const twinlens::PageLink& link);

 protected:
  QMimeData* createMimeDataFromSelection() const override;
};

}  // namespace twinlens
