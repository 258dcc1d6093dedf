// The subcommands. Each returns its exit code, or throws Error for exit code 2.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "core/engine/study.h"

namespace twinlens {

enum ExitCode : std::uint8_t {
  Done = 0,
  BelowThreshold = 1,
  Differs = 1,
  BadInput = 2,
  RanInPart = 3
};

// What to open, and how to run it.
struct Files {
  std::vector<std::filesystem::path> models;
  std::vector<std::string> names;
  std::filesystem::path rules;
  std::filesystem::path pairs;  // A report, for its manual pairs.
  std::vector<std::filesystem::path> libraries;
  std::string engine;
  RunOptions options;
  bool run = false;  // Also on the example inputs.

  // Each "QUANTIZER", "MODULE", "QUANTIZER=BITS" or "QUANTIZER=LOW:HIGH".
  std::vector<std::string> bypassed;
  std::vector<std::string> kept_float;
  std::vector<std::string> bits;
  std::vector<std::string> ranges;
  std::vector<std::string> smoothed;

  // Each "METRIC[:OUTPUT]", and the last with "=AMOUNT".
  std::vector<std::string> metrics;
  std::string objective;
  std::string target_drop;

  // Each adds a candidate, with the graph of the last model.
  std::vector<std::filesystem::path> recorded;
  std::string runtime;
  std::vector<std::string> simulated;

  bool runs() const;
  std::vector<Deployment> deployments() const;
  // The models' paths, with the last one again for each deployment.
  std::vector<std::filesystem::path> paths() const;
  // Loads the libraries too.
  StudyOptions study_options() const;
  RunOptions run_options() const;
  // Throws before the run what writing these outputs would throw after it, and also if one is an
  // input or two share a place. An empty path is an output that was not asked for. `signature` is
  // as for `check_writable`.
  void check_outputs(std::vector<std::filesystem::path> outputs,
                     std::string_view signature = {}) const;
};

// What to do with the report of a comparison.
struct Outcome {
  std::filesystem::path json;
  std::filesystem::path csv;
  std::vector<std::filesystem::path> recipes;
  std::optional<double> fail_under;
  std::vector<std::string> max_drops;
  bool all = false;
  bool needs_recipe = false;  // A recipe that falls short of its target fails the run.
};

struct CompareCommand {
  Files files;
  Outcome outcome;
  std::string shard;  // "K/N"
  std::filesystem::path reproducer;
};

struct MergeCommand {
  std::vector<std::filesystem::path> parts;
  std::vector<std::filesystem::path> libraries;
  std::size_t threads = 0;
  Outcome outcome;
};

struct RepairCommand {
  Files files;
  std::filesystem::path output;
  std::filesystem::path json;
  std::optional<double> max_megabytes;
  std::vector<std::string> kinds;
};

// The words that --allow takes, for the help.
std::string repair_kind_names();

struct DiffCommand {
  Files files;
  std::filesystem::path json;
};

struct ExportCommand {
  Files files;
  std::filesystem::path output;
  bool clipboard = false;
  std::optional<std::string> module;
  bool view = false;
  bool review = false;
  std::string chart;
  std::string pair;
  bool linear = false;
  std::string colour_by;
  std::string theme;
  std::string expand;
  std::vector<double> bands;
  bool unfold_quantizers = false;
  bool show_auxiliary = false;
  bool fold_unchanged = false;
  bool weights_as_arguments = false;
  std::size_t candidate = 0;  // From 1; 0 where none was asked for.
  double scale = 0;
};

struct InspectCommand {
  Files files;
  std::filesystem::path json;
  bool graph = false;
};

struct WindowCommand {
  Files files;
  bool example = false;
};

int execute(const CompareCommand& command);
int execute(const MergeCommand& command);
int execute(const RepairCommand& command);
int execute(const DiffCommand& command);
int execute(const ExportCommand& command);
int execute(const InspectCommand& command);
int execute(const WindowCommand& command);

}  // namespace twinlens
