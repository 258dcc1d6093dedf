// Looks up what a list of changes means for one candidate.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/results/report.h"

namespace twinlens {

// The pairs whose main operator lies in this module of the reference, or the pair of this name.
std::vector<std::size_t> pairs_within(const std::string& module, const Report& report,
                                      std::size_t candidate);

// The same as `pairs_within`, but throws Error if there is no such pair.
std::vector<std::size_t> required_pairs_within(const std::string& module, const Report& report,
                                               std::size_t candidate);

// Adds one change to the set, on top of those in it. Throws Error with the bare reason if the
// change names nothing in the candidate, or its numbers are impossible.
void resolve_change(const Change& change, const Report& report, std::size_t candidate,
                    ChangeSet& changes);

// The changes under which the candidate's figures were measured.
ChangeSet changes_in(const Report& report, std::size_t candidate);

// Appends a change to a what-if, and removes the earlier changes that it overrides. New bits, a
// new range and smoothing each keep the other two.
void add_change(std::vector<Change>& changes, Change change);

// The changes that a recipe makes.
std::vector<Change> changes_of(const Recipe& recipe);

}  // namespace twinlens
