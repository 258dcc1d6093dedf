#include "ui/window/panels/banners.h"

#include "core/text/metric_text.h"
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
  for (const std::string& warning : outline.report->warnings) lines << plain(warning);
  hide();
  if (const std::optional<double> share = outline.report->padded_share;
      share && !outline.report->source.ignore_padding) {
    // The button stands in for the flag.
    std::ranges::replace(lines, plain(padding_warning(*share)), plain(padding_text(*share)));
    offer(lines.join('\n'), "Ignore Padding", [this] { commands_.ignore_padding->trigger(); });
    return;
  }
  if (!lines.isEmpty()) {
    tell(Kind::Warning, lines.join('\n'));
    return;
  }
  if (outline.is_alone() || !outline.model(Candidate).quantizers.empty()) return;
  const auto is_deployed = [](const Comparison& each) {
    return each.model().deployment.has_value();
  };
  if (!outline.model(Reference).quantizers.empty() &&
      std::ranges::none_of(outline.report->candidates, is_deployed)) {
    offer(
        "The reference is quantized and the candidate is not. Error is measured against the "
        "reference.",
        "S&wap Them", [this] { commands_.swap_models->trigger(); });
  } else if (!outline.report->weights_compared) {
    offer(sampled_weights_text, "Compare All Weights",
          [this] { commands_.compare_weights->trigger(); });
  }
}

}  // namespace twinlens
