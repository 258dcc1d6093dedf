// What a study holds. Only engine/ sees it.
#pragma once

#include <mutex>

#include "core/analysis/scoring.h"
#include "core/engine/study.h"
#include "core/formats/mapped_file.h"
#include "core/match/match.h"
#include "core/ops/rules.h"
#include "core/samples/samples.h"

namespace twinlens {

// One sample for all of a study's models.
struct StudySample {
  std::vector<Sample> inputs;  // As the reference takes it, and then as each candidate does.
  Examples examples;
};

// A study's models and their matchings.
struct Study::State {
  // The hashes of the models' files. Hashing reads a whole file, so it waits until they are needed.
  struct FileHashes {
    std::mutex mutex;
    std::vector<Hash> values;
  };

  std::vector<std::shared_ptr<const PreparedModel>> models;  // The reference first.
  std::map<std::filesystem::path, FileStamp> stamps;         // Of their files, when they were read.
  std::shared_ptr<FileHashes> file_hashes = std::make_shared<FileHashes>();
  std::size_t failed_reads_before = failed_reads();
  StudyOptions options;
  Rules rules;
  Hash rules_hash;
  std::vector<Matching> matchings;  // For each candidate; with none, the reference's with itself.
  std::vector<std::string> warnings;

  // Whether there is no candidate.
  bool is_alone() const { return models.size() == 1; }

  // The reference and this candidate, or the reference twice if it is alone.
  Models sides(std::size_t candidate) const {
    return {models[0].get(), models.at(is_alone() ? 0 : candidate + 1).get()};
  }

  // How this candidate is deployed; null if it runs as its file defines.
  const Deployment* deployment(std::size_t candidate) const {
    const auto found = options.deployments.find(candidate + 1);
    return found == options.deployments.end() ? nullptr : &found->second;
  }

  // The position of the first model that was read from this file.
  std::size_t first_from(const std::filesystem::path& path) const;

  // Matches each candidate with the reference, by the rules and the user's pairings.
  void match_all(const Progress& progress);

  // What this candidate's structure depends on, with no what-if.
  StructureOrigin origin(std::size_t candidate, const Progress& progress) const;

  // As Study's function of the same name.
  std::vector<std::filesystem::path> changed_files() const;

  // Throws Error if a model's file has changed. Weights are mapped, so those of a file that was
  // saved again no longer fit its graph.
  void require_unchanged() const;

  // Finds the samples, and fits them to the reference's inputs.
  SampleSet open(const SampleSource& source, const Progress& progress) const {
    return {models[0]->model, source, options.decode_picture, progress};
  }

  // How many threads may run whole samples at once: at least 1, and otherwise at most `wanted`.
  std::size_t workers_for(std::size_t wanted) const;

  // Reads one sample, and fits it to each model.
  StudySample read(const SampleSet& set, std::size_t index) const;

  // Reads one sample and gives it to `work`. If that throws Error, the message names the sample. It
  // also throws if a file changes meanwhile.
  void on_sample(const SampleSet& set, std::size_t index,
                 const std::function<void(const StudySample&)>& work) const;
};

}  // namespace twinlens
