#include "ui/window/shell/appearance.h"

#include <QApplication>
#include <QStyleHints>
#include <QToolTip>
#include <algorithm>
#include "ui/paint/text_painter.h"
#include "ui/window/shell/window_style.h"

namespace twinlens {

Appearance::Appearance(Preferences& preferences, Session& session, const Commands& commands)
    : preferences_(preferences), session_(session) {
  QApplication::setStyle(window_style());
  QFont font = QApplication::font();
  font.setFamily(TextPainter::font(TextStyle::Body).family());
  font.setPointSizeF(std::max(font.pointSizeF(), 9.5));
  QApplication::setFont(font);
  session.set_bands(preferences.bands);
  apply_theme();

  offer_theme(commands.system_theme, ThemeChoice::System);
  offer_theme(commands.light_theme, ThemeChoice::Light);
  offer_theme(commands.dark_theme, ThemeChoice::Dark);
  connect(QApplication::styleHints(), &QStyleHints::colorSchemeChanged, this,
          &Appearance::apply_theme);
}

void Appearance::offer_theme(QAction* command, ThemeChoice theme) {
  command->setChecked(preferences_.theme == theme);
  connect(command, &QAction::triggered, this, [this, theme] {
    preferences_.theme = theme;
    apply_theme();
  });
}

void Appearance::apply_theme() {
  const bool dark = preferences_.theme == ThemeChoice::System
                        ? QApplication::styleHints()->colorScheme() == Qt::ColorScheme::Dark
                        : preferences_.theme == ThemeChoice::Dark;
  QApplication::setPalette(Theme::of(dark).palette());
  QToolTip::setPalette(QApplication::palette());
  session_.set_dark(dark);
}

}  // namespace twinlens
