// Splits an output that is a concatenation into its pieces, so that a small piece is not hidden by
// a large one.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/runtime/interpreter.h"

namespace twinlens {

// The pieces of one of the reference's outputs. A concatenation may be reshaped, cast or quantized
// on its way out, and its pieces may be concatenations too.
class OutputParts {
 public:
  // The graph must outlive this. With `none`, there are no parts.
  OutputParts(const Graph& graph, ValueId output);

  // For each piece in order, the module or the node that it comes from. Empty for an output that is
  // no concatenation.
  const std::vector<std::string>& sources() const { return sources_; }

  // Is shown each tensor that the reference produces, and notes the pieces' sizes.
  void observe(ValueId value, const at::Tensor& tensor);

  // Finds where each piece lies in this sample's output. Call it when the reference has finished.
  void locate(Interpreter& reference);

  // The elements of one piece, from a tensor of the output's shape. Undefined if the tensor has
  // another shape, or the piece could not be located.
  at::Tensor piece(const at::Tensor& output, std::size_t index) const;

 private:
  using Sizes = std::vector<std::int64_t>;

  bool find_pieces(ValueId value, int depth);
  at::Tensor labels_of(ValueId value, Interpreter& reference, std::size_t& next) const;

  const Graph* graph_;
  ValueId output_;
  std::vector<ValueId> pieces_;
  std::vector<std::string> sources_;
  std::map<ValueId, Sizes> sizes_;
  std::map<ValueId, Sizes> located_for_;  // The sizes for which `positions_` holds.
  Sizes output_sizes_;
  std::vector<at::Tensor> positions_;  // Of each piece's elements, in the flattened output.
};

}  // namespace twinlens
