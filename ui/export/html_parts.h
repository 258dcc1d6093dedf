// The sections of the HTML page, and the markup that they share. Every result is HTML, in which all
// text from models and users is escaped.
#pragma once

#include <QString>

#include "ui/export/picture.h"
#include "ui/paint/scene.h"

namespace twinlens {

// The picture as an SVG element.
QString inline_svg(const Picture& picture);

// The text on a pill in the tone's colour, with `help` as its tooltip; empty if the text is.
QString html_pill(const Theme& theme, std::string_view tone, std::string_view text,
                  std::string_view help = {});

// A measurement's SQNR on a pill in its grade's colour; empty if there is nothing to show.
QString html_sqnr(const Scene& scene, const Measurement* measurement);

// The verdict with its figures, and the report's warnings.
QString html_verdict(const Scene& scene);

// The tables of metrics, changed answers and classes. Empty if there is no metric.
QString html_metrics(const Scene& scene);

// A card for each finding, and the recipe. Empty if there is neither.
QString html_findings(const Scene& scene);

// The table that compares several candidates. Empty if there are not several.
QString html_candidates(const Scene& scene);

// The map of repeated blocks. Empty if the model has none.
QString html_block_map(const Scene& scene);

// Both models side by side as a tree of modules that open and close. The modules around findings
// and edits start open.
QString html_modules(const Scene& scene);

}  // namespace twinlens
