// Opening models, and changing what they are opened with.
#pragma once

#include <future>

#include "ui/session/analysis_runner.h"
#include "ui/session/autosave.h"

namespace twinlens {

// Reads models, reports and samples in the background. If that fails, the window stays as it was.
// `open` replaces all that is open; the other functions keep the notes and the place in the graphs.
class ModelLoader {
 public:
  ModelLoader(Session& session, OpenModels& models, ResultHistory& history,
              AnalysisRunner& analysis, Autosave& autosave, BackgroundJobs& jobs);

  // Opens models or a saved report, and brings back any work on them that a crash left unsaved.
  // Unsaved work on the models that were open is dropped, so ask the user first.
  void open(const OpenRequest& request);
  // Adds candidates to the open models, or opens the files if nothing is open. With `inputs`, the
  // models are run on those samples.
  void add_candidates(const Paths& files, const std::filesystem::path& inputs = {});
  // Adds a candidate that is the model at `base` among the files, deployed in this way, and runs
  // the models.
  void add_deployed(std::size_t base, const Deployment& deployment);
  // Reads the model files again, and repeats any run.
  void reload();
  // Reads the models again with a file of matching rules, and repeats any run.
  void use_rules(const std::filesystem::path& rules);
  // Gives the models names to show, with the reference's first. Nothing is run.
  void rename(const std::vector<std::string>& names);
  // Checks that the samples fit the models, and chooses them for the next run. If `engine` is not
  // the int8 engine in use, the models are read again for it.
  void choose_samples(const SampleSource& samples, const std::string& engine);
  // Like `choose_samples`, for a file or folder, with the picture options and the engine unchanged.
  void choose_inputs(const std::filesystem::path& inputs);

 private:
  void recover_and_run(OpenRequest request);

  Session& session_;
  OpenModels& models_;
  ResultHistory& history_;
  AnalysisRunner& analysis_;
  Autosave& autosave_;
  BackgroundJobs& jobs_;
  std::future<void> graphviz_;  // It loads while the window is built.
};

}  // namespace twinlens
