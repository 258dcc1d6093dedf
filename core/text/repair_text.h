// A repair in words.
#pragma once

#include <string>
#include <vector>

#include "core/text/task_tables.h"

namespace twinlens {

// What a kind does, to follow "Trying": "new ranges".
std::string kind_phrase(RepairKind kind);

// How the written file does: "fixed.pt2 takes the output from 10.2 dB to 41.2 dB".
std::string repair_headline(const Repair& repair);

// The sentences that follow the headline: the metrics, the size, the targets and the samples.
std::vector<std::string> repair_notes(const Repair& repair);

// A row for the candidate, and one for each step.
TaskTable steps_table(const Repair& repair);

}  // namespace twinlens
