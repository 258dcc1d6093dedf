#include "tests/ui/driver.h"

#include <QtWidgets>

#include <algorithm>
#include "ui/paint/captions.h"
#include "ui/window/dialogs/repair_dialog.h"
#include "ui/window/panels/finding_card.h"
#include "ui/window/panels/page_view.h"

namespace twinlens {

OpenRequest fixture_pair(const std::string& name, bool run) {
  const std::filesystem::path folder = fixture(name);
  return OpenRequest::of({folder / "reference.pt2", folder / "candidate.pt2"}, folder / "inputs",
                         run);
}

QByteArray file_bytes(const std::filesystem::path& path) {
  QFile file(path);
  return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

QString expected_db(const QString& keys) { return QString::number(expected(keys), 'f', 1) + " dB"; }

Driver::Driver() {
  // No test finds the unsaved work of another.
  qputenv("XDG_DATA_HOME", folder_.path().toLocal8Bit());
  window.resize(1366, 700);
  window.show();
  settle();
}

Driver::Driver(const std::string& name, bool run) : Driver() { open(fixture_pair(name, run)); }

void Driver::settle() {
  const auto is_idle = [this] {
    const auto* repair = dynamic_cast<RepairDialog*>(window.findChild<QDialog*>("repair"));
    return !window.is_busy() && (repair == nullptr || !repair->jobs().is_busy());
  };
  if (!QTest::qWaitFor(is_idle, 60'000)) {
    qFatal("The window stays busy");
  }
  QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
  if (QApplication::activeModalWidget() == nullptr) window.activateWindow();
  QTest::qWait(1);
}

void Driver::open(const OpenRequest& request) {
  window.workspace().loader.open(request);
  settle();
}

void Driver::drop(const Paths& files) {
  QList<QUrl> urls;
  for (const auto& file : files) urls << QUrl::fromLocalFile(path_text(file));
  QMimeData data;
  data.setUrls(urls);
  QDragEnterEvent entering({9, 9}, Qt::CopyAction, &data, Qt::LeftButton, {});
  QDropEvent dropping({9, 9}, Qt::CopyAction, &data, Qt::LeftButton, {});
  QApplication::sendEvent(&window, &entering);
  QApplication::sendEvent(&window, &dropping);
  settle();
}

void Driver::trigger(Command command) { trigger_action(commands().*command); }

void Driver::colour_by(ColourBy key) { trigger_action(commands().colour_by(key)); }

void Driver::trigger_action(QAction* action) {
  if (action == nullptr) qFatal("No such command");
  if (!action->isEnabled()) qFatal("%s is disabled", qPrintable(action->text()));
  action->trigger();
  settle();
}

void Driver::press(const char* keys) {
  QTest::keySequence(window.windowHandle(), QKeySequence(keys));
  settle();
}

Item Driver::item(std::string_view name) {
  if (const auto group = outline().find_group(name)) return {true, *group};
  const auto block = std::ranges::find(outline().blocks, name, &Block::name);
  if (block == outline().blocks.end()) qFatal("No item %s", std::string(name).c_str());
  return {false, static_cast<std::size_t>(block - outline().blocks.begin())};
}

QPoint Driver::point_on(Item item, Side side) {
  const Area& area = placement(item).area;
  return graphs().to_widget(side, {area.x + (area.width / 2), area.y + 10}).toPoint();
}

bool Driver::is_in_view(Item item) {
  return placement(item).item == item &&
         graphs().camera().visible().contains(rectangle(placement(item).area));
}

void Driver::click(Item item, Side side) {
  if (!graphs().viewport()->rect().adjusted(0, 40, 0, 0).contains(point_on(item, side))) {
    graphs().scroll_to(placement(item).area.y);
  }
  QTest::mouseClick(graphs().viewport(), Qt::LeftButton, {}, point_on(item, side));
  graphs().setFocus();
  settle();
}

void Driver::double_click(Item item) {
  QTest::mouseDClick(graphs().viewport(), Qt::LeftButton, {}, point_on(item));
  settle();
}

void Driver::click_row(QAbstractItemView* view, int row) {
  QTest::mouseClick(view->viewport(), Qt::LeftButton, {},
                    view->visualRect(view->model()->index(row, 0)).center());
  settle();
}

void Driver::choose_file(const std::filesystem::path& path) {
  auto* name = find<QLineEdit>("fileNameEdit");
  name->setText(path_text(path));
  static_cast<QDialog*>(find<QFileDialog>())->accept();
  settle();
}

void Driver::press_button(const QString& text) {
  const QWidget* dialog = QApplication::activeModalWidget();
  for (QPushButton* button : (dialog != nullptr ? dialog : &window)->findChildren<QPushButton*>()) {
    if (!button->isVisible() || !button->text().remove('&').contains(text)) continue;
    QTest::mouseClick(button, Qt::LeftButton);
    settle();
    return;
  }
  qFatal("No button %s", qPrintable(text));
}

void Driver::follow(const char* page, const QString& text) {
  auto* browser = find<QTextBrowser>(page);
  for (QTextCursor at = browser->document()->find(text); !at.isNull();
       at = browser->document()->find(text, at)) {
    if (!at.charFormat().isAnchor()) continue;
    at.setPosition(at.selectionStart() + 2);
    QTest::mouseClick(browser->viewport(), Qt::LeftButton, {}, browser->cursorRect(at).center());
    settle();
    return;
  }
  qFatal("No link %s", qPrintable(text));
}

void Driver::show_panel(Panel& panel) {
  QTest::mouseClick(find<QToolButton>(qPrintable("open " + panel.objectName())), Qt::LeftButton);
  settle();
}

QString Driver::selected() {
  const std::optional<Item> item = window.workspace().selection.item();
  return item ? QString::fromStdString(outline().item_info(*item).name) : QString();
}

QString Driver::inspector_text() const {
  return (find<QTextBrowser>("figures")->toPlainText() + ' ' +
          find<QTextBrowser>("details")->toPlainText())
      .remove(break_mark)
      .simplified();
}

QString Driver::verdict_text() const {
  return find<QLabel>("verdict_headline")->text() + ". " + find<QLabel>("verdict_detail")->text();
}

QString Driver::cards_text() const {
  QStringList texts;
  for (const FindingCard* card : window.findChildren<FindingCard*>()) {
    for (const QWidget* part : card->findChildren<QWidget*>(Qt::FindDirectChildrenOnly)) {
      if (!part->isVisible()) continue;
      const auto* page = qobject_cast<const QTextBrowser*>(part);
      texts << (page != nullptr ? page->toPlainText() : part->property("text").toString());
    }
  }
  return texts.join(' ').remove(break_mark).simplified();
}

QString Driver::banner_text() const {
  const auto* banner = find<QFrame>("banner");
  return banner->isVisible() ? banner->findChild<QLabel*>()->text() : QString();
}

QImage Driver::pane(Side side) const {
  const QSizeF size = graphs().camera().pane();
  return graphs()
      .viewport()
      ->grab(QRectF({side == Candidate ? size.width() : 0, heading_height}, size).toRect() &
             graphs().viewport()->rect())
      .toImage();
}

}  // namespace twinlens
