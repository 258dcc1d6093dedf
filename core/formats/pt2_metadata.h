// Parses the metadata strings inside a .pt2 graph.
#pragma once

#include <string>
#include <string_view>

#include "core/graph/graph.h"

namespace twinlens::pt2 {

// Parses a node's nn_module_stack, "key,path,class;key,path,class". Records each module's class in
// the graph, and returns the innermost module's path.
std::string read_module_stack(std::string_view stack, Graph& graph);

// One line of a model's Python code: where it is, and its text.
struct SourceLine {
  SourceLocation location;
  std::string code;
};

// The innermost frame of a Python traceback outside PyTorch's own code, or the innermost frame of
// all if every frame is PyTorch's.
SourceLine read_stack_trace(std::string_view trace);

// Sets the node's `function` and `call` from its torch_fn metadata, such as
// "linear_1;builtin_function_or_method.linear".
void read_call(std::string_view torch_fn, Node& node);

// Converts a dynamic size from sympy's notation to that of `Dim::symbol`. For example,
// "Mul(Integer(2), Symbol('s0', positive=True, integer=True))" becomes "2*s0".
std::string size_expression(std::string_view sympy);

}  // namespace twinlens::pt2
