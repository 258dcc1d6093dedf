// Shows a page of rich text whose links are the window's own.
#pragma once

#include <QMimeData>
#include <QTextBrowser>

namespace twinlens {

// Where a long name may wrap. It is never copied.
inline constexpr QChar break_mark(0x200b);

class PageView : public QTextBrowser {
 public:
  PageView(const QString& name, const QString& description);

 protected:
  QMimeData* createMimeDataFromSelection() const override;
};

}  // namespace twinlens
