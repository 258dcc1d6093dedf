// All results of comparing a reference with its candidates, as plain values. The window, the
// terminal and the exports show nothing else. docs/report.md describes their JSON.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "core/base/sample_source.h"
#include "core/results/diagnosis.h"
#include "core/results/measurements.h"
#include "core/results/repair.h"
#include "core/results/structure.h"

namespace twinlens {

// The three results for one candidate.
struct Comparison {
  Structure structure;
  Measurements measurements;
  Diagnosis diagnosis;
  std::optional<Repair> repair;  // Only in the report of a repair.

  // Short forms of what most readers need from the structure.
  const ModelInfo& model() const { return structure.model; }
  const std::vector<Pair>& pairs() const { return structure.pairs; }

  // Whether the figures are those of a what-if, and not the file's.
  bool is_what_if() const { return !structure.changes.empty(); }
};

// Two nodes that the user has paired. With one name empty, the other node is to be in no pair.
struct Pairing {
  std::size_t candidate = 0;
  std::string reference_node;
  std::string candidate_node;

  bool operator==(const Pairing&) const = default;
};

// One reference, any number of candidates, and how they were opened and run.
struct Report {
  std::size_t samples = 0;  // 0 before a run.
  SampleSource source;
  std::vector<std::string> sample_files;  // For each sample from a folder, its first file's name.
  ModelInfo reference;
  std::vector<Comparison> candidates;
  Comparison alone;  // With no candidate: the reference's own subgraphs, and their histograms.
  std::vector<std::string> warnings;
  bool partial = false;           // Not all ran: for an operator, an interruption or a shard.
  bool weights_compared = false;  // In full; otherwise the weights were only sampled.
  std::string quantized_engine;   // Empty unless a model uses int8 kernels.
  std::string rules;              // The path of the rules file, if there is one.
  std::vector<Pairing> pairings;
  std::vector<std::string>
      class_names;                     // Those of the class folders, if the labels come from them.
  std::optional<std::size_t> example;  // Set if the figures are those of one example alone.
  std::optional<double> padded_share;  // Of the tokens, if the samples hold any padding.

  // That candidate's results, or the reference's own if there is no candidate.
  const Comparison& comparison(std::size_t index) const {
    return candidates.empty() ? alone : candidates.at(index);
  }

  // Whether any candidate's figures are those of a what-if.
  bool has_what_if() const { return std::ranges::any_of(candidates, &Comparison::is_what_if); }
};

}  // namespace twinlens
