// A finding in the few words that fit on a card. finding_text.h has the full sentences.
#pragma once

#include <optional>
#include <string>

#include "core/results/report.h"

namespace twinlens {

// What mending a finding does to an output.
struct FindingGain {
  std::string text;  // "Output 9.6 → 17.1 dB with the fix"
  // The SQNR before and after, as shares from 0 to 1 of a bar that reaches at least 40 dB.
  double before = 0;
  double after = 0;
};

// The parts of a finding's card. Those that do not apply are empty.
struct FindingSummary {
  std::string title;     // The cause: "Values are clipped".
  std::string place;     // "stage2.conv1:output"
  std::string evidence;  // "13% of its values lie outside its range."
  std::string advice;    // What to do, without the fix's figure.
  std::optional<FindingGain> gain;
  std::string metric;  // What that does to the objective's metric.
};

// The cause in a few words: "Values are clipped".
const char* finding_title(const Finding& finding);

// Summarises one of the findings on this structure's candidate.
FindingSummary summary_of(const Finding& finding, const Structure& structure);

// Whether the finding explains error. A large float layer costs only size.
inline bool explains_error(const Finding& finding) { return finding.cause != Cause::Unquantized; }

// The index of the first finding that has a measured fix, if there is one.
std::optional<std::size_t> first_fix(const Diagnosis& diagnosis);

}  // namespace twinlens
