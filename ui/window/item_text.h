// What the window says about a pair, a module or the whole comparison.
#pragma once

#include <QString>

#include "ui/paint/scene.h"

namespace twinlens {

// Plain text, for tooltips and screen readers.
QString item_summary(const Scene& scene, Item item);

// Rich text, for above and below the inspector's chart. With no item: the whole comparison.
QString figures_page(const Scene& scene, std::optional<Item> item, std::size_t result);
QString details_page(const Scene& scene, std::optional<Item> item);

// The findings and the recipe, as rich text.
QString findings_page(const Scene& scene);
// What can be done with the recipe; empty where there is none.
QString recipe_links(const Scene& scene);

}  // namespace twinlens
