// The base of the docked panels.
#pragma once

#include <QDockWidget>

#include "ui/window/panels/page_link.h"

namespace twinlens {

// A dock that the user can close, and move by its top edge. Each panel follows the session and the
// selection by itself, and handles the commands that concern only that panel.
class Panel : public QDockWidget {
  Q_OBJECT

 public:
  // `saved_name` identifies the panel in the user's saved layout, so it must never change, even if
  // the title does.
  Panel(const char* saved_name, const QString& title);

  // Shows the panel if it is closed, and makes its tab the current tab.
  void bring_to_front();

 signals:
  // The user has clicked a link in the panel.
  void link_clicked(const twinlens::PageLink& link);
};

}  // namespace twinlens
