// The engine's entry point. The window and the command line call these, and get the same report.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <map>
#include "core/base/picture_decoder.h"
#include "core/base/progress.h"
#include "core/engine/run_options.h"
#include "core/report/report_json.h"
#include "core/results/tensor_pair.h"

namespace twinlens {

// How to read and match a study's models.
struct StudyOptions {
  std::vector<std::string> names;  // For the models, in order.
  std::filesystem::path rules;
  std::vector<Pairing> pairings;
  PictureDecoder decode_picture;
  // The engine that TorchScript's int8 weights are packed for as they are read. Empty for the
  // default.
  std::string quantized_engine;
  // The candidates that do not run as their files define, by their position among the paths. Each
  // has the path of an earlier model.
  std::map<std::size_t, Deployment> deployments;
};

// Adds a candidate that is the model at `base` among the paths, deployed in this way.
void add_deployment(std::vector<std::filesystem::path>& paths, StudyOptions& options,
                    std::size_t base, const Deployment& deployment);

// What a merge needs besides its parts, which hold all other options.
struct MergeOptions {
  PictureDecoder decode_picture;
  std::size_t threads = 0;
  // Is shown the files that the parts name, before any is read. It may throw.
  std::function<void(const std::vector<std::filesystem::path>&)> check_inputs;
};

// What to export as MLIR.
struct MlirOptions {
  std::size_t candidate = 0;
  Side side = Candidate;
  std::string part;  // A module or a pair; empty for the whole model.
  bool weights_as_arguments = false;
};

// A reference and any number of candidates, read and matched. A study never changes once it is
// open, so any thread may use it. Every function throws Error, with a message for the user, or
// Cancelled.
class Study {
 public:
  // Reads and matches the models. The first path is the reference.
  explicit Study(const std::vector<std::filesystem::path>& paths, StudyOptions options = {},
                 const Progress& progress = {});

  // The same study and its `structure`, sooner than one after the other.
  static std::pair<Study, Report> with_structure(const std::vector<std::filesystem::path>& paths,
                                                 StudyOptions options, const Progress& progress);

  // A study of the same models with other names and pairings. The files are not read again.
  Study revised(std::vector<std::string> names, std::vector<Pairing> pairings,
                const Progress& progress = {}) const;

  // A report of the graphs and their pairs. Weights are only sampled, so it is quick.
  Report structure() const;

  // The same report, with all weights compared in full.
  Report diff(const Progress& progress = {}) const;

  // Runs the models on samples, and reports their structure, measurements and diagnosis.
  Report run(const RunOptions& options, const Progress& progress = {}) const;

  // Runs one share of the samples, and returns the content of a part's file for `merge_parts`.
  std::string run_shard(const RunOptions& options, Shard shard,
                        const Progress& progress = {}) const;

  // Gives the report of one run from the parts that its shards wrote, in any order. It opens their
  // models and samples again, to compare the weights and to try remedies.
  static Report merge_parts(const std::vector<std::filesystem::path>& parts,
                            const MergeOptions& options, const Progress& progress = {});

  // Runs one sample again, and gives the two tensors with these names, of the reference and of
  // `options.candidate`.
  TensorPair tensors(const RunOptions& options, const ValueNames& values, std::size_t sample,
                     const Progress& progress = {}) const;

  // Returns how many samples there are. Throws what `run` would throw about the first one.
  std::size_t check_samples(const SampleSource& source, const Progress& progress = {}) const;

  // The model files that were written again since they were read.
  std::vector<std::filesystem::path> changed_files() const;

  // The reference in the IR's text form.
  std::string reference_text() const;

  // Writes one model as Torch-dialect MLIR. The file is written whole or not at all.
  void write_mlir(const std::filesystem::path& path, const MlirOptions& options,
                  const Progress& progress = {}) const;

  // Writes the stretch that a finding on a device blames into a new folder, as a model of its own
  // with its inputs and results. `report` must be of this study.
  void write_reproducer(const std::filesystem::path& folder, const Report& report,
                        std::size_t candidate, std::size_t finding,
                        const Progress& progress = {}) const;

  // What a study holds; only the engine's own files see inside it.
  struct State;

 private:
  friend class Repairer;

  explicit Study(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

// Gives each candidate of `report` its diagnosis from `earlier`, with the warnings that belong to
// it, wherever the origins show that it still holds. The candidate `except`, if any, is left alone.
void keep_diagnoses(const Report& earlier, Report& report, std::size_t except);

// Throws Error unless a reproducer can be written to this folder.
void check_reproducer_folder(const std::filesystem::path& folder);

// Whether the file holds a report, or samples. Both go by content, not by suffix.
bool is_report_file(const std::filesystem::path& path);
bool is_sample_file(const std::filesystem::path& path);

// Reads a saved report. Throws Error, naming the file.
SavedReport load_report(const std::filesystem::path& path);

// Writes a recipe as JSON if the file's name ends in .json, and as Python otherwise.
void write_recipe(const Recipe& recipe, const std::filesystem::path& path);

// Lets models use the operators that this shared library registers. It runs the library's code.
void load_operators(const std::filesystem::path& library);

// The names of the engines for int8 kernels that this build of LibTorch has.
std::vector<std::string> available_engines();

}  // namespace twinlens
