// Writes the pages that the panels show, as Qt rich text.
#pragma once

#include <QString>

#include "ui/paint/scene.h"

namespace twinlens {

// The inspector's page above its chart: the figures of the item, for one of its results. With no
// item, an overview of the whole comparison.
QString figures_page(const Scene& scene, std::optional<Item> item, std::size_t result);
// The inspector's page below its chart: quantizers, arguments, neighbours and source lines. With no
// item, facts on the models and a list of the notes.
QString details_page(const Scene& scene, std::optional<Item> item);

// The findings and the recipe of the candidate on screen.
QString findings_page(const Scene& scene);
// The anchor at the recipe's heading in `findings_page`.
inline constexpr const char* recipe_anchor = "recipe";
// A line of links that read, try and export the recipe. Empty if no recipe keeps a layer in float.
QString recipe_links(const Scene& scene);

}  // namespace twinlens
