// Correcting the matcher by hand.
#pragma once

#include "ui/session/analysis_runner.h"

namespace twinlens {

// Pairs and unpairs nodes of the reference and of the candidate on screen, given by their names.
// Each call matches the models again, repeats any run, and is one step in the undo history.
class ManualPairs {
 public:
  ManualPairs(const Session& session, const OpenModels& models, AnalysisRunner& analysis)
      : session_(session), models_(models), analysis_(analysis) {}

  // Makes the two nodes a pair, in place of any manual pair that either was in.
  void pair(const std::string& reference_node, const std::string& candidate_node);
  // Leaves both nodes unmatched.
  void unpair(const std::string& reference_node, const std::string& candidate_node);

 private:
  const Session& session_;
  const OpenModels& models_;
  AnalysisRunner& analysis_;
};

}  // namespace twinlens
