// A graph as the matcher sees it: operators and inputs only, joined straight through quantizers.
#pragma once

#include <vector>

#include "core/ops/arguments.h"
#include "core/ops/prepared_model.h"
#include "core/ops/registry.h"

namespace twinlens {

struct Skeleton {
  struct Port {
    NodeId node = none;
    std::size_t result = 0;
  };

  struct Joint {
    OperatorInfo info;
    std::vector<Setting> settings;
    std::vector<Port> inputs;
    std::vector<NodeId> readers;
  };

  explicit Skeleton(const PreparedModel& prepared);

  const Node& node(NodeId id) const { return model.graph().nodes[id]; }
  // Of the node's first result; null where unknown.
  const Shape* shape(NodeId id, std::size_t result = 0) const;

  const PreparedModel& model;
  std::vector<NodeId> order;
  std::vector<Joint> joints;  // By node; empty for the nodes that are not in `order`.
  std::vector<Port> outputs;
};

}  // namespace twinlens
