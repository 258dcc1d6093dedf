// A graph as the matcher sees it: operators and inputs only, joined straight through quantizers.
// Operators that do the work of one are one joint, under the id of the main one.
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
    // Where it is read: by which operator, as what. No value for a write through another name.
    NodeId reader = none;
    ValueId operand = none;
  };

  struct Joint {
    OperatorInfo info;
    std::string_view function;    // The PyTorch function that it is a whole call of, if any.
    std::vector<NodeId> members;  // In order.
    std::size_t settings = 0;     // A hash of its normalised ones.
    std::vector<Port> inputs;
    std::vector<NodeId> readers;
    bool is_output = false;
  };

  struct Composite {
    std::vector<NodeId> members;  // In order.
    NodeId head = none;
    OperatorInfo info;
  };

  explicit Skeleton(const PreparedModel& prepared);
  void contract(const std::vector<Composite>& composites);

  const Node& node(NodeId id) const { return model.graph().nodes[id]; }
  // Of one of the joint's results; null where unknown.
  const Shape* shape(NodeId id, std::size_t result = 0) const;
  // `none` unless exactly one joint reads it, and with no quantizer in between.
  NodeId sole_reader(NodeId id) const;
  const Fingerprint* fingerprint(NodeId id) const;

  const PreparedModel& model;
  std::vector<NodeId> order;
  std::vector<Joint> joints;     // By node; empty for the nodes that are not in `order`.
  std::vector<NodeId> joint_of;  // By node.
  std::vector<Port> outputs;

 private:
  void link_readers();
};

}  // namespace twinlens
