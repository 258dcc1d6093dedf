// Short descriptions of a block or a module, as plain text.
#pragma once

#include <QString>

#include "ui/paint/scene.h"

namespace twinlens {

// What kind of thing the item is, and how the candidate differs there: "convolution, quantized".
std::string kind_text(const Outline& outline, Item item);
// The item's name, kind, figures, changes, findings and note, one on each line, for screen readers.
QString item_summary(const Scene& scene, Item item);

// The summary, and then what its figures mean.
QString item_help(const Scene& scene, Item item);

}  // namespace twinlens
