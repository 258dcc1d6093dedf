// Writes the pages that the panels show, as Qt rich text.
#pragma once

#include <QString>

#include "ui/paint/scene.h"

namespace twinlens {

class RichText;

// Adds the figures of one tensor to a page.
void add_figures(RichText& page, const Measurement& measurement);

// The inspector's page above its chart: the figures of the item, for one of its results.
QString figures_page(const Scene& scene, Item item, std::size_t result);

// What the inspector shows in its place while nothing is selected: the outputs, the candidates side
// by side, and the first changes.
QString overview_page(const Scene& scene);

// The inspector's page below its chart: quantizers, arguments, neighbours and source lines. With no
// item, facts on the models and a list of the notes.
QString details_page(const Scene& scene, std::optional<Item> item);

// The whole explanation of one finding, with links to more what-ifs.
QString finding_page(const Scene& scene, std::size_t index);

// What stands below the findings' cards: what they rest on or why there are none, and the recipe.
QString findings_page(const Scene& scene);

// A line of links that read, try and export the recipe. Empty if no recipe keeps a layer in float.
QString recipe_links(const Scene& scene);

}  // namespace twinlens
