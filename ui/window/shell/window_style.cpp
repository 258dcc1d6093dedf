#include "ui/window/shell/window_style.h"

#include <QDockWidget>
#include <QPainter>
#include <QProxyStyle>
#include <QStyleOption>

#include "ui/paint/theme.h"
#include "ui/window/panels/icons.h"
#include "ui/window/panels/labels.h"

namespace twinlens {
namespace {

bool stands_out(const QStyleOption& option, const QWidget* widget) {
  return is_primary(widget) && option.state.testFlag(QStyle::State_Enabled);
}

// A flat button with round corners.
void paint_button(const QStyleOption& option, QPainter& painter, const QWidget* widget) {
  const QPalette& palette = option.palette;
  const QColor accent = palette.color(QPalette::Accent);
  const bool is_filled = stands_out(option, widget);
  QColor fill = is_filled ? accent : palette.color(QPalette::Button);
  if (option.state.testAnyFlags(QStyle::State_Sunken | QStyle::State_On)) {
    fill = is_filled ? accent.darker(125) : palette.color(QPalette::Highlight);
  } else if (option.state.testFlags(QStyle::State_MouseOver | QStyle::State_Enabled)) {
    fill = blend(fill, palette.color(QPalette::Text), 0.08F);
  }
  const auto* button = qstyleoption_cast<const QStyleOptionButton*>(&option);
  const bool is_default =
      button != nullptr && button->features.testFlag(QStyleOptionButton::DefaultButton);
  QPen border(is_filled || is_default ? accent : palette.color(QPalette::Mid), 1);
  if (option.state.testFlags(QStyle::State_HasFocus | QStyle::State_KeyboardFocusChange)) {
    border = QPen(is_filled ? palette.color(QPalette::Text) : accent, 2);
  }
  const double inset = border.widthF() / 2;
  painter.save();
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(border);
  painter.setBrush(fill);
  painter.drawRoundedRect(QRectF(option.rect).adjusted(inset, inset, -inset, -inset), 4, 4);
  painter.restore();
}

void paint_scroll_bar(const QStyleOption& option, QPainter& painter, const QRectF& handle) {
  const QColor track = option.palette.color(QPalette::Base);
  const bool is_active = option.state.testAnyFlags(QStyle::State_MouseOver | QStyle::State_Sunken);
  painter.fillRect(option.rect, track);
  painter.save();
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(Qt::NoPen);
  painter.setBrush(blend(track, option.palette.color(QPalette::Text), is_active ? 0.65F : 0.45F));
  painter.drawRoundedRect(handle.adjusted(4, 4, -4, -4), 3, 3);
  painter.restore();
}

// Fusion is the one style that follows a palette everywhere. This makes it flat.
class WindowStyle : public QProxyStyle {
 public:
  WindowStyle() : QProxyStyle("Fusion") {}

  int pixelMetric(PixelMetric metric, const QStyleOption* option,
                  const QWidget* widget) const override {
    if (metric == PM_DockWidgetSeparatorExtent) return 1;
    return metric == PM_TabBarTabHSpace ? 12 : QProxyStyle::pixelMetric(metric, option, widget);
  }

  int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                QStyleHintReturn* data) const override {
    // A combo box's list drops down, because a pop-up list would first measure every entry.
    return hint == SH_DialogButtonBox_ButtonsHaveIcons || hint == SH_ComboBox_Popup
               ? 0
               : QProxyStyle::styleHint(hint, option, widget, data);
  }

  void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                     const QWidget* widget) const override {
    if (element == PE_PanelButtonCommand) {
      paint_button(*option, *painter, widget);
    } else if (element == PE_IndicatorDockWidgetResizeHandle) {
      painter->fillRect(option->rect, option->palette.mid());
    } else if (element == PE_PanelStatusBar) {
      painter->fillRect(option->rect.adjusted(0, 0, 0, 1 - option->rect.height()),
                        option->palette.mid());
    } else if (element != PE_FrameTabBarBase) {
      QProxyStyle::drawPrimitive(element, option, painter, widget);
    }
  }

  void drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                   const QWidget* widget) const override {
    const auto* button = qstyleoption_cast<const QStyleOptionButton*>(option);
    const QRect& area = option->rect;
    if (element == CE_TabBarTabShape) {
      if (!option->state.testFlag(State_Selected)) return;
      painter->fillRect(area.adjusted(4, area.height() - 2, -4, 0), option->palette.accent());
    } else if (element == CE_ToolBar) {
      painter->fillRect(area.adjusted(0, area.height() - 1, 0, 0), option->palette.mid());
    } else if (element == CE_PushButtonLabel && button != nullptr && stands_out(*option, widget)) {
      QStyleOptionButton label = *button;
      label.palette.setBrush(QPalette::ButtonText, option->palette.base());
      QProxyStyle::drawControl(element, &label, painter, widget);
    } else {
      QProxyStyle::drawControl(element, option, painter, widget);
    }
  }

  // A scroll bar shows only its handle.
  void drawComplexControl(ComplexControl control, const QStyleOptionComplex* option,
                          QPainter* painter, const QWidget* widget) const override {
    if (control == CC_ScrollBar) {
      paint_scroll_bar(*option, *painter,
                       subControlRect(control, option, SC_ScrollBarSlider, widget));
    } else {
      QProxyStyle::drawComplexControl(control, option, painter, widget);
    }
  }

  // Qt's own arrows are black even in the dark theme.
  QIcon standardIcon(StandardPixmap which, const QStyleOption* option,
                     const QWidget* widget) const override {
    // No panel shows its title bar's buttons, whose icons are slow to load.
    if (qobject_cast<const QDockWidget*>(widget) != nullptr) return {};
    if (which == SP_ArrowBack) return icon("back");
    if (which == SP_ArrowForward) return icon("forward");
    return which == SP_FileDialogToParent ? icon("up")
                                          : QProxyStyle::standardIcon(which, option, widget);
  }
};

}  // namespace

QStyle* window_style() { return new WindowStyle; }

}  // namespace twinlens
