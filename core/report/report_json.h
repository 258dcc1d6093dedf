// A report as JSON, and back. docs/report.md describes the format.
#pragma once

#include <string>
#include <string_view>

#include "core/results/report.h"
#include "core/view/annotations.h"

namespace twinlens {

// The number under a report's `format` key. Adding a key does not change it.
inline constexpr int report_format = 1;

// What a report's file holds.
struct SavedReport {
  Report report;
  Annotations annotations;
};

// The report and its annotations as one line of JSON.
std::string report_json(const Report& report, const Annotations& annotations = {});

// A recipe as indented JSON, with the keys that it has inside a report.
std::string recipe_json(const Recipe& recipe);

// Reads what any release's `report_json` wrote. Throws Error, whose message lacks the file's name.
SavedReport parse_report(std::string_view json);

}  // namespace twinlens
