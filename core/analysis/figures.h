// What a run measures for one candidate, in the order of its matching.
#pragma once

#include <optional>
#include <vector>
#include "core/report/diagnosis.h"

namespace twinlens {

struct PairFigures {
  std::vector<Measurement> results;
  std::optional<Measurement> local;
  std::optional<Measurement> weight;
  struct Constant {
    std::string name;
    std::optional<double> max_error;
  };
  std::vector<Constant> differing;  // Any bias, statistic or other constant, by any amount.
};

struct Figures {
  std::vector<PairFigures> pairs;
  std::vector<Measurement> outputs;
  std::vector<QuantizerFigures> quantizers;  // Empty unless they were asked for.
  std::vector<Measurement> sections;
};

}  // namespace twinlens
