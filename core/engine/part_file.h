// What one shard of a run writes, and a merge reads.
#pragma once

#include "core/engine/study.h"
#include "core/results/run_sums.h"

namespace twinlens {

// How a run was asked for, and the sums of one share of its samples.
struct Part {
  Shard shard;
  std::string folder;  // The paths below are relative to it.
  std::vector<std::string> models;
  StudyOptions study;
  RunOptions options;

  std::vector<StructureOrigin> origins;  // For each candidate.
  std::size_t all_samples = 0;           // In all shards together.
  Hash sample_files;                     // The sum of the hashes of its own samples' files.
  Hash samples;                          // The sum of the hashes of its own samples.
  std::vector<CandidateSums> sums;
  std::vector<SweepSums> sweeps;  // For each candidate, if each quantizer was bypassed.
};

// The part as one line of JSON.
std::string part_json(const Part& part);

// Throws Error, naming the file.
Part load_part(const std::filesystem::path& path);

// The name of an option in which the two parts differ; empty if there is none. Paths do not count.
std::string differing_option(const Part& a, const Part& b);

}  // namespace twinlens
