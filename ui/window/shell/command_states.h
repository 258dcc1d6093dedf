// Which commands are enabled and checked.
#pragma once

#include <functional>

#include "ui/session/workspace.h"
#include "ui/window/panels/commands.h"

namespace twinlens {

// Calls `update` now, and then whenever the scene, the selection or the job on the models changes,
// for as long as `receiver` lives.
void follow_workspace(const Workspace& workspace, const QObject* receiver,
                      const std::function<void()>& update);

// Enables the commands that apply to the scene and the selection, and checks those that are in
// effect.
void update_command_states(const Commands& commands, const Workspace& workspace);

}  // namespace twinlens
