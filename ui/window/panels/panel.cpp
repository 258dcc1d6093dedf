#include "ui/window/panels/panel.h"

namespace twinlens {

Panel::Panel(const char* saved_name, const QString& title) : QDockWidget(title) {
  setObjectName(saved_name);
  setFeatures(DockWidgetClosable | DockWidgetMovable);
}

void Panel::bring_to_front() {
  show();
  raise();
}

void Panel::hide_title_bar() { setTitleBarWidget(new QWidget); }

}  // namespace twinlens
