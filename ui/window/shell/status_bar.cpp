#include "ui/window/shell/status_bar.h"

#include <QTimer>
#include <QToolButton>

#include "core/text/wording.h"
#include "ui/paint/text.h"
#include "ui/window/panels/job_status.h"
#include "ui/window/panels/labels.h"
#include "ui/window/shell/command_states.h"

namespace twinlens {
namespace {

constexpr int milliseconds_for_a_message = 8000;

// A button for each panel of the drawer, shown while that panel has something to show.
void add_drawer_buttons(QStatusBar& bar, const Workspace& workspace, DockedPanels& panels) {
  for (const Panel* panel : panels.drawer()) {
    auto* button = new QToolButton;
    button->setObjectName("open " + panel->objectName());
    button->setDefaultAction(panel->toggleViewAction());
    button->setAutoRaise(true);
    button->setFocusPolicy(Qt::TabFocus);
    bar.addPermanentWidget(button);
    const auto update = [button, panel, &panels, &workspace] {
      const Scene& scene = workspace.session.scene();
      button->setVisible(!scene.is_empty() &&
                         (!panel->isHidden() || panels.has_content(*panel, scene.outline())));
    };
    follow_workspace(workspace, button, update);
    QObject::connect(panel->toggleViewAction(), &QAction::toggled, button, update);
  }
}

}  // namespace

StatusBar::StatusBar(Workspace& workspace, const Commands& commands, DockedPanels& panels) {
  auto* message = new ElidedLabel("announcement");
  auto* expiry = new QTimer(this);
  auto* progress = new JobStatus(workspace.jobs, commands.cancel);
  auto* samples = new QLabel;
  expiry->setSingleShot(true);
  samples->setObjectName("samples");
  samples->setTextFormat(Qt::PlainText);
  samples->setForegroundRole(QPalette::PlaceholderText);
  setSizeGripEnabled(false);
  setContentsMargins(4, 0, 8, 0);
  setMinimumHeight(progress->sizeHint().height() + 5);
  add_drawer_buttons(*this, workspace, panels);
  addPermanentWidget(message, 1);
  addPermanentWidget(progress);
  addPermanentWidget(samples);
  connect(expiry, &QTimer::timeout, message, &QLabel::clear);
  connect(&workspace.jobs, &BackgroundJobs::announced, this,
          [message, expiry](const QString& text) {
            message->setText("   " + text);
            expiry->start(milliseconds_for_a_message);
          });
  connect(&workspace.models, &OpenModels::changed, samples, [samples, &workspace] {
    const SampleSource& source = workspace.models.samples();
    samples->setText("Samples: " + plain(source_text(source)));
    samples->setToolTip(source.path.empty() ? QString() : tooltip(plain(source.path.string())));
  });
}

}  // namespace twinlens
