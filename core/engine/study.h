// The engine's front door. The window and the command line call these, and get the same report.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "core/base/progress.h"
#include "core/report/report_json.h"

namespace twinlens {

// A reference and any number of candidates, read and matched. It never changes once open, so any
// thread may use it. Every function throws Error, with a message for the user, or Cancelled.
class Study {
 public:
  // The first path is the reference.
  explicit Study(const std::vector<std::filesystem::path>& paths, const Progress& progress = {});
  ~Study();
  Study(const Study&) = delete;
  Study& operator=(const Study&) = delete;

  // The graphs and their pairs, with no figure.
  Report structure() const;

  // `inputs` is a folder of .pt files or one such file; empty for the reference's example inputs.
  Report run(const std::filesystem::path& inputs, const Progress& progress = {}) const;

  // Throws what `run` would throw about the first sample. Returns how many there are.
  std::size_t check_samples(const std::filesystem::path& inputs) const;

  // The files that were written again since they were read.
  std::vector<std::filesystem::path> changed_files() const;

  // The reference in the IR's text form.
  std::string reference_text() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// By content, not by suffix.
bool is_report_file(const std::filesystem::path& path);
bool is_sample_file(const std::filesystem::path& path);

SavedReport load_report(const std::filesystem::path& path);

}  // namespace twinlens
