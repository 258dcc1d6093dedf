// Compares two operators of which at least one is a node of an ONNX file.
#pragma once

#include "core/results/difference.h"
#include "core/results/model_info.h"

#include "core/graph/graph.h"

namespace twinlens {

// Two operators side by side.
struct OperatorPair {
  Sides<const Graph*> graphs;
  Sides<const Node*> nodes;
  Sides<const NodeInfo*> infos;
  std::string owner;  // How a difference names them; empty for the pair's main operators.
};

// Whether the two are one ONNX operator, which has all its settings in common.
bool is_one_onnx_operator(const OperatorPair& operators);

// For one ONNX operator: the settings and constants that only one side has.
void compare_optional_arguments(const OperatorPair& operators, std::vector<Difference>& found);

// For two spellings of an operator: the settings that mean the same in both.
void compare_shared_settings(const OperatorPair& operators, std::vector<Difference>& found);

}  // namespace twinlens
