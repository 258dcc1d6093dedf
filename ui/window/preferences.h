// What is remembered from one start to the next.
#pragma once

#include <QByteArray>
#include <QString>
#include <vector>

#include "ui/session/workbench.h"

namespace twinlens {

struct Preferences {
  static Preferences load();
  void store() const;
  // Puts it first among the recent ones, with absolute paths.
  void remember(Opening opening);

  QByteArray geometry;
  QByteArray docks;
  QString theme;  // "light", "dark", or empty for the system's.
  Bands bands;
  std::vector<Opening> recent;
};

// "float.pt2, int8.pt2 in resnet"
QString opening_label(const Opening& opening);

}  // namespace twinlens
