#include "ui/window/panels/panel.h"
#include <QHBoxLayout>

namespace twinlens {

Panel::Panel(const char* saved_name, const QString& title) : QDockWidget(title) {
  setObjectName(saved_name);
  setFeatures(DockWidgetClosable | DockWidgetMovable);
  // A tab or a button names the panel, so its title bar is only a thin handle.
  auto* handle = new QWidget;
  (new QHBoxLayout(handle))->setContentsMargins(0, 2, 0, 2);
  handle->setCursor(Qt::OpenHandCursor);
  setTitleBarWidget(handle);
}

void Panel::bring_to_front() {
  show();
  raise();
}

}  // namespace twinlens
