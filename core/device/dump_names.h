// Finds the values of a graph that a name in a dump may stand for.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/graph/graph.h"

namespace twinlens {

// Whether a device's tensor can take this value's place in a run.
bool is_recordable(const Graph& graph, ValueId value);

// Knows each value by its own name, its node's, its module's and its key among the outputs.
class DumpNames {
 public:
  explicit DumpNames(const Graph& graph);

  // Tools replace punctuation, add suffixes such as ":0" or "_nhwc.raw", and join the names of the
  // layers that they fuse: "/fc/Gemm + /relu/Relu" stands for the ReLU's result.
  std::vector<ValueId> find(const std::string& name) const;

 private:
  void add(const std::string& name, ValueId value);

  std::map<std::string, std::vector<ValueId>> exact_;
  std::map<std::string, std::vector<ValueId>> by_words_;
};

}  // namespace twinlens
