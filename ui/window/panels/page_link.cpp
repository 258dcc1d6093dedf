#include "ui/window/panels/page_link.h"

#include "core/base/enum_names.h"

namespace twinlens {

QString PageLink::address() const {
  return QString::fromUtf8(enum_name(action)) + '/' + QString::number(number);
}

std::optional<PageLink> PageLink::from_address(const QString& address) {
  const std::optional<Action> action = enum_named<Action>(address.section('/', 0, 0).toStdString());
  if (!action) return std::nullopt;
  return PageLink{*action, address.section('/', 1).toULongLong()};
}

}  // namespace twinlens
