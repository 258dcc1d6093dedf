// The handlers of the View and Go menus.
#include "ui/window/dialogs/questions.h"
#include "ui/window/shell/command_handlers.h"

namespace twinlens {

void CommandHandlers::connect_view_commands() {
  Session& session = workspace_.session;
  on(commands_.expand_all, [&session] { session.set_all_open(true); });
  on(commands_.collapse_all, [&session] { session.set_all_open(false); });
  const auto toggle = [&session](bool Presentation::* choice) {
    return [&session, choice] {
      Presentation presentation = session.presentation();
      presentation.*choice = !(presentation.*choice);
      session.present(presentation);
    };
  };
  on(commands_.unfold_quantizers, toggle(&Presentation::unfold_quantizers));
  on(commands_.show_auxiliary, toggle(&Presentation::show_auxiliary));
  on(commands_.fold_unchanged, toggle(&Presentation::fold_unchanged));
  on(commands_.trace, [this] { workspace_.selection.set_tracing(commands_.trace->isChecked()); });
  for (const auto& [mode, action] : commands_.colourings) {
    on(action, [&session, key = mode->key] { session.colour_by(key); });
  }
  on(commands_.set_bands, [this, &session] {
    ask_for_bands(&window_, session.scene().bands, [this, &session](const Bands& bands) {
      preferences_.bands = bands;
      session.set_bands(bands);
    });
  });
}

void CommandHandlers::connect_go_commands() {
  on(commands_.back, [this] { workspace_.selection.step_history(-1); });
  on(commands_.forward, [this] { workspace_.selection.step_history(1); });
  const auto walk = [this](Selection::Stops stops, const QAction* next, const QAction* previous,
                           const char* if_empty) {
    const auto step = [this, stops, if_empty](int direction) {
      if (!workspace_.selection.step(stops, direction)) emit workspace_.jobs.announced(if_empty);
    };
    on(next, [step] { step(1); });
    on(previous, [step] { step(-1); });
  };
  using enum Selection::Stops;
  walk(Worst, commands_.next_worst, commands_.previous_worst, "No pair has a measured error.");
  walk(Changes, commands_.next_change, commands_.previous_change, "No change was found.");
  walk(Matches, commands_.find_next, commands_.find_previous, "Nothing was found.");
}

}  // namespace twinlens
