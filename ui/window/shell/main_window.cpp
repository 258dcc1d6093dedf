#include "ui/window/shell/main_window.h"

#include <QBoxLayout>
#include <QCloseEvent>
#include <QDragEnterEvent>
#include <QDropEvent>
#include <QMimeData>
#include <QScreen>
#include <QUrl>
#include <algorithm>
#include <utility>
#include "ui/export/titled_pictures.h"
#include "ui/window/dialogs/form_dialog.h"
#include "ui/window/dialogs/repair_dialog.h"
#include "ui/window/dialogs/tensor_dialog.h"
#include "ui/window/panels/icons.h"
#include "ui/window/shell/command_states.h"

namespace twinlens {
namespace {

Paths local_files(const QMimeData& data) {
  Paths files;
  for (const QUrl& url : data.urls()) {
    if (url.isLocalFile()) files.push_back(text_path(url.toLocalFile()));
  }
  return files;
}

}  // namespace

MainWindow::MainWindow() {
  setWindowIcon(icon("twinlens").pixmap(256));
  setAcceptDrops(true);
  place_centre();
  setMenuBar(&menu_bar_);
  addToolBar(&tool_bar_);
  addToolBarBreak();
  addToolBar(&verdict_bar_);
  verdict_bar_.hide();
  setContextMenuPolicy(Qt::NoContextMenu);  // View > Panels has the same switches.
  setStatusBar(&status_bar_);

  follow_workspace(workspace_, this, [this] { update_command_states(commands_, workspace_); });
  connect(&start_page_, &StartPage::chosen, &prompts_, &FilePrompts::open);
  connect(&workspace_.session, &Session::outline_changed, this, &MainWindow::leave_start_page);
  // An open dialog was filled in for the models, or the candidate, that were shown before.
  connect(&workspace_.session, &Session::outline_changed, this, [this](const Scene& before) {
    if (!before.is_empty() &&
        before.outline().presentation.candidate == workspace_.session.shown_candidate()) {
      return;
    }
    for (QDialog* dialog : findChildren<QDialog*>(Qt::FindDirectChildrenOnly)) {
      const bool is_stale = dynamic_cast<FormDialog*>(dialog) != nullptr ||
                            (before.is_empty() && dynamic_cast<RepairDialog*>(dialog) != nullptr);
      if (is_stale && dialog->isVisible()) dialog->reject();
    }
  });
  connect(commands_.reset_layout, &QAction::triggered, &dock_layout_, &DockLayout::reset);
  connect(&workspace_.session, &Session::outline_changed, this, &MainWindow::update_title);
  connect(&workspace_.session, &Session::notes_changed, this, &MainWindow::update_title);
  connect(&workspace_.models, &OpenModels::changed, this, &MainWindow::update_title);
  if (!restoreGeometry(preferences_.geometry)) {
    // The screen's available size has to hold the window's frame too.
    resize(QSize(1500, 940).boundedTo(screen()->availableSize() - QSize(16, 48)));
  }
}

bool MainWindow::is_busy() const {
  const auto is_loading = [](const QObject* child) {
    const auto* dialog = dynamic_cast<const TensorDialog*>(child);
    return dialog != nullptr && dialog->is_busy();
  };
  return workspace_.jobs.is_busy() || workspace_.selection.is_searching() ||
         std::ranges::any_of(children(), is_loading);
}

void MainWindow::place_centre() {
  pages_.addWidget(&start_page_);
  pages_.addWidget(&graphs_);
  setCentralWidget(new QWidget);
  auto* column = new QVBoxLayout(centralWidget());
  column->setContentsMargins({});
  column->setSpacing(0);
  column->addWidget(&message_banner_);
  column->addWidget(&pages_, 1);
}

void MainWindow::leave_start_page() {
  if (pages_.currentWidget() == &graphs_) return;
  pages_.setCurrentWidget(&graphs_);
  dock_layout_.restore(preferences_.docks);
  graphs_.focus_graphs();
}

void MainWindow::update_title() {
  const Session& session = workspace_.session;
  if (session.scene().is_empty()) return;
  // Qt shows "[*]" as the mark for unsaved work, and a doubled "[*]" as itself.
  setWindowTitle(scene_title(session.scene()).replace("[*]", "[*][*]") + "[*]");
  setWindowModified(session.has_unsaved_work());
}

void MainWindow::closeEvent(QCloseEvent* event) {
  if (!std::exchange(may_close_, false) && workspace_.session.has_unsaved_work()) {
    event->ignore();
    prompts_.confirm_unsaved_work([this] {
      may_close_ = true;
      close();
    });
    return;
  }
  workspace_.jobs.saves.wait();
  workspace_.autosave.discard();
  preferences_.geometry = saveGeometry();
  // On the start page the docks are hidden, and that layout must not be saved.
  if (!workspace_.session.scene().is_empty()) preferences_.docks = dock_layout_.save();
  preferences_.store();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (local_files(*event->mimeData()).empty()) return;
  event->acceptProposedAction();
  start_page_.set_dragging(true);
}

void MainWindow::dropEvent(QDropEvent* event) {
  start_page_.set_dragging(false);
  const Paths files = local_files(*event->mimeData());
  if (!files.empty()) prompts_.drop(files);
}

}  // namespace twinlens
