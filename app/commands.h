// The subcommands. Each returns its exit code, or throws Error for exit code 2.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/report/figures.h"

namespace twinlens {

enum ExitCode : std::uint8_t { Done, BelowThreshold, BadInput, RanInPart };

struct Files {
  std::vector<std::filesystem::path> models;
  std::filesystem::path inputs;
  bool run = false;  // Also without `inputs`.
};

struct CompareCommand {
  Files files;
  std::filesystem::path json;
  std::filesystem::path csv;
  std::optional<double> fail_under;
  bool all = false;
};

struct ExportCommand {
  Files files;
  std::filesystem::path output;
  bool clipboard = false;
  std::optional<std::string> module;
  bool view = false;
  std::string chart;
  std::string pair;
  bool linear = false;
  std::string colour_by;
  std::string theme;
  std::string expand;
  std::vector<double> bands;
  bool unfold_quantizers = false;
  bool show_auxiliary = false;
  std::size_t candidate = 0;  // From 1; 0 where none was asked for.
  double scale = 0;
};

struct InspectCommand {
  std::filesystem::path model;
  std::filesystem::path json;
  bool graph = false;
};

struct WindowCommand {
  Files files;
  bool example = false;
};

int execute(const CompareCommand& command);
int execute(const ExportCommand& command);
int execute(const InspectCommand& command);
int execute(const WindowCommand& command);

}  // namespace twinlens
