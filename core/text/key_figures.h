// The figures that sum up a whole candidate: beside its verdict, and beside the other candidates.
#pragma once

#include <string>
#include <vector>

#include "core/text/verdict.h"

namespace twinlens {

// The metric that leads the verdict: the first with ground truth that the reference predicts, or
// else the first that the user chose. Null if there is none.
const Metric* leading_metric(const Report& report, const Comparison& comparison);

// The few figures that back the verdict on this comparison, the most telling first.
std::vector<KeyFigure> key_figures(const Report& report, const Comparison& comparison);

// One figure of every candidate.
struct CandidateRow {
  std::string title;  // "SQNR", or "SQNR of output 1" if there are several outputs.
  std::string_view help;
  std::vector<std::string> cells;  // By candidate.
  // By candidate, in a row of SQNRs: the measurement that colours the cell, or null.
  std::vector<const Measurement*> measurements;
};

// Compares the candidates on every figure of every output and part, and on size. A figure that no
// candidate has gets no row.
std::vector<CandidateRow> candidate_rows(const Report& report);

}  // namespace twinlens
