// Trying changes to the candidate.
#pragma once

#include "ui/session/analysis_runner.h"

namespace twinlens {

// Runs the candidate on screen with changes, and shows the figures that result. The candidate's
// file is never touched. Each call is one step in the undo history.
class WhatIfs {
 public:
  WhatIfs(const Session& session, const OpenModels& models, ResultHistory& history,
          AnalysisRunner& analysis, BackgroundJobs& jobs)
      : session_(session), models_(models), history_(history), analysis_(analysis), jobs_(jobs) {}

  // Adds the changes to those of the what-if on screen, if there is one, and runs the models.
  void apply(const std::vector<Change>& changes);
  // Tries the candidate without one quantizer, given by its index in the candidate's list.
  void bypass(std::size_t quantizer);
  // Tries the candidate with these modules or pairs in float.
  void keep_in_float(const std::vector<std::string>& names);
  // Tries the candidate with every layer that reads this quantizer in float.
  void keep_readers_in_float(std::size_t quantizer);
  // Tries the candidate with the fix of the finding at this index.
  void try_fix(std::size_t finding);

  // Tries the candidate with the modules of its recipe in float.
  void try_recipe();
  // Goes back to the figures of the unchanged candidate, and measures them if they are not at hand.
  void end();

  // Measures the candidate on screen, with its what-if, on one example alone, and on all again.
  void show_example(std::size_t example);
  void show_all_examples();

 private:
  OpenRequest repeat_request() const;
  bool return_to_baseline(const QString& label);
  const Comparison& comparison() const { return session_.scene().outline().comparison(); }

  const Session& session_;
  const OpenModels& models_;
  ResultHistory& history_;
  AnalysisRunner& analysis_;
  BackgroundJobs& jobs_;
};

}  // namespace twinlens
