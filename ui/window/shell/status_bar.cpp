#include "ui/window/shell/status_bar.h"

#include <QLabel>

#include "core/text/wording.h"
#include "ui/paint/text.h"
#include "ui/window/panels/job_status.h"

namespace twinlens {
namespace {

constexpr int milliseconds_for_a_message = 8000;

}  // namespace

StatusBar::StatusBar(Workspace& workspace, const Commands& commands) {
  auto* progress = new JobStatus(workspace.jobs, commands.cancel);
  auto* samples = new QLabel;
  samples->setObjectName("samples");
  samples->setTextFormat(Qt::PlainText);
  setMinimumHeight(progress->sizeHint().height() + 5);
  addPermanentWidget(progress);
  addPermanentWidget(samples);

  connect(&workspace.jobs, &BackgroundJobs::announced, this,
          [this](const QString& message) { showMessage(message, milliseconds_for_a_message); });
  connect(&workspace.models, &OpenModels::changed, samples, [samples, &workspace] {
    const SampleSource& source = workspace.models.samples();
    samples->setText("Samples: " + plain(source_text(source)));
    samples->setToolTip(source.path.empty() ? QString() : tooltip(plain(source.path.string())));
  });
}

}  // namespace twinlens
