// The answer in one sentence: how a candidate compares with the reference, the figures that show
// it, where to look, and what to do next. The window, the terminal and the exports all open with
// it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/results/report.h"
#include "core/text/figure_names.h"
#include "core/view/annotations.h"

namespace twinlens {

// How the candidate's outputs compare, by the same SQNR bands that colour the graphs. A metric
// that gets worse can only lower it.
enum class Health : std::uint8_t {
  Unmeasured,
  Bad,
  Doubtful,  // Also where some output could not be compared, however good the others are.
  Fair,
  Good,
};

// What the user should do next.
enum class NextStep : std::uint8_t {
  AddCandidate,
  Run,
  Diagnose,
  TryFix,  // Of the first finding.
  Repair,
  FindRecipe,
  TryRecipe,
  ShowChanges,
  EndWhatIf,
  ShowAllExamples,
  ExportReproducer,
  Export,
};

// One of the figures that back a verdict.
struct KeyFigure {
  FigureName name;
  std::string value;  // "9.6 dB"
  std::string note;   // "worst of 2 outputs"
};

// The verdict on one candidate.
struct Verdict {
  Health health = Health::Unmeasured;
  std::string headline;  // "int8.pt2 is far from float.pt2"
  std::string detail;    // Where to look and why, or else what the headline rests on.
  // The one place to look at: the first finding, or before a diagnosis the pair where most error
  // enters. A healthy candidate has neither.
  std::optional<std::size_t> finding;
  std::optional<std::size_t> pair;
  std::vector<KeyFigure> figures;  // The most telling first.
  NextStep next = NextStep::Export;
};

// The verdict on one of the report's comparisons. For a what-if, `unchanged` may give the same
// candidate's figures without it.
Verdict verdict_of(const Report& report, const Comparison& comparison, const Bands& bands = {},
                   const Comparison* unchanged = nullptr);

}  // namespace twinlens
