#include "ui/window/shell/window_style.h"

#include <QProxyStyle>
#include <QStyleHintReturn>
#include <QStyleOption>
#include "ui/window/panels/icons.h"

namespace twinlens {
namespace {

// Fusion is the one style that follows a palette everywhere.
class WindowStyle : public QProxyStyle {
 public:
  WindowStyle() : QProxyStyle("Fusion") {}

  int pixelMetric(PixelMetric metric, const QStyleOption* option,
                  const QWidget* widget) const override {
    return metric == PM_TabBarTabHSpace ? 12 : QProxyStyle::pixelMetric(metric, option, widget);
  }
  int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                QStyleHintReturn* data) const override {
    // A combo box's list drops down, because a pop-up list would first measure every entry.
    return hint == SH_DialogButtonBox_ButtonsHaveIcons || hint == SH_ComboBox_Popup
               ? 0
               : QProxyStyle::styleHint(hint, option, widget, data);
  }
  // Qt's own arrows are black even in the dark theme.
  QIcon standardIcon(StandardPixmap which, const QStyleOption* option,
                     const QWidget* widget) const override {
    if (which == SP_ArrowBack) return icon("back");
    if (which == SP_ArrowForward) return icon("forward");
    return which == SP_FileDialogToParent ? icon("up")
                                          : QProxyStyle::standardIcon(which, option, widget);
  }
};

}  // namespace

QStyle* window_style() { return new WindowStyle; }

}  // namespace twinlens
