// A report as JSON, and back. docs/report.md describes the format.
#pragma once

#include <string>
#include <string_view>

#include "core/report/annotations.h"
#include "core/report/report.h"

namespace twinlens {

inline constexpr int report_format = 1;

struct SavedReport {
  Report report;
  Annotations annotations;
};

std::string report_json(const Report& report, const Annotations& annotations = {});

std::string recipe_json(const Recipe& recipe);

// Throws Error, without the file's name.
SavedReport parse_report(std::string_view json);

}  // namespace twinlens
