// Checks an ONNX model's structure, and brings it into the form that the graph reader expects.
#pragma once

#include <onnx/onnx_pb.h>

#include <map>
#include <set>
#include <string>

namespace twinlens::from_onnx {

// The version of each operator set, by domain. The standard's own domain is the empty one.
using Opsets = std::map<std::string, int, std::less<>>;

// Throws Error for an operator set that is newer than the ONNX library.
Opsets checked_opsets(const onnx::ModelProto& model);

// Replaces each call of a local function by the function's nodes. Throws Damaged if functions call
// each other in a cycle, and Error if the result would be too large.
void inline_functions(onnx::ModelProto& model);

// Puts the nodes of the graph and of its subgraphs in an order in which they can run, as close to
// the file's as possible. Throws Damaged for a cycle, and Error for a node that its operator does
// not allow.
void sort_and_check_nodes(onnx::GraphProto& graph, const Opsets& opsets);

// The names that the node's subgraphs read from the graphs around them.
std::set<std::string> captured_names(const onnx::NodeProto& node);

}  // namespace twinlens::from_onnx
