#include "ui/window/panels/banners.h"

#include "core/text/wording.h"
#include "ui/paint/text.h"

namespace twinlens {

MessageBanner::MessageBanner(Workspace& workspace, const Commands& commands)
    : Banner(workspace.session), commands_(commands) {
  const Session& session = workspace.session;
  connect(&workspace.jobs, &BackgroundJobs::failed, this,
          [this](const QString& message) { tell(Kind::Error, message); });
  connect(&session, &Session::outline_changed, this, [this, &session](const Scene& before) {
    const Outline& outline = session.scene().outline();
    if (before.is_empty() || before.outline().report != outline.report ||
        before.outline().presentation.candidate != session.presentation().candidate) {
      show_warnings(outline);
    }
  });
  connect(&workspace.models, &OpenModels::changed_on_disk, this,
          [this, &workspace](const QString& file) {
            offer(file + " has changed on disk.", "&Reload",
                  [&workspace] { workspace.loader.reload(); });
          });
}

void MessageBanner::show_warnings(const Outline& outline) {
  QStringList lines;
  if (outline.comparison().structure.unrelated) lines << unrelated_text;
  for (const std::string& warning : outline.report->warnings) lines << plain(warning);
  hide();
  if (!lines.isEmpty()) {
    tell(Kind::Warning, lines.join('\n'));
    return;
  }
  if (outline.is_alone() || !outline.model(Candidate).quantizers.empty()) return;
  if (!outline.model(Reference).quantizers.empty()) {
    offer(
        "The reference is quantized and the candidate is not. Error is measured against the "
        "reference.",
        "S&wap Them", [this] { commands_.swap_models->trigger(); });
  } else if (!outline.report->weights_compared) {
    offer(sampled_weights_text, "Compare All Weights",
          [this] { commands_.compare_weights->trigger(); });
  }
}

WhatIfBanner::WhatIfBanner(Workspace& workspace)
    : Banner(workspace.session), workspace_(workspace) {
  setObjectName("what_if");
  connect(&workspace.session, &Session::outline_changed, this, &WhatIfBanner::show_what_if);
  // The button hides the banner. If its job then fails or is cancelled, the banner has to return.
  connect(&workspace.jobs.models, &JobRunner::busy_changed, this, [this] {
    const Session& session = workspace_.session;
    if (!workspace_.jobs.models.is_busy() && !session.scene().is_empty() &&
        session.report() == session.scene().outline().report) {
      show_what_if();
    }
  });
}

void WhatIfBanner::show_what_if() {
  const Outline& outline = workspace_.session.scene().outline();
  const Comparison& comparison = outline.comparison();
  hide();
  if (!comparison.is_what_if()) return;
  QString text = "Hypothetical figures: " + plain(changes_text(comparison.structure.changes)) + '.';
  const Report* baseline = workspace_.history.baseline().get();
  if (baseline != nullptr && baseline->samples > 0 && baseline->source == outline.report->source &&
      baseline->candidates.size() == outline.report->candidates.size()) {
    const Comparison& unchanged = baseline->comparison(outline.presentation.candidate);
    text += '\n' + plain("The output goes from " + headline(worst_output(unchanged)) + " to " +
                         headline(worst_output(comparison)) + '.');
  }
  offer(text, "Back to the File's Figures", [this] { workspace_.what_ifs.end(); });
}

}  // namespace twinlens
