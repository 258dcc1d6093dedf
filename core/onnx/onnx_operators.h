// What each ONNX operator is in ATen's terms. To add an operator, add it to a row.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace twinlens::from_onnx {

// One operator of the standard or of ONNX Runtime.
struct OnnxOperator {
  std::string aten;  // Its counterpart, such as "aten::convolution".
  // The IR's names for its inputs. "other" is a matrix with its output channels last, and "weight"
  // has them first. A name that starts with '*' takes all further inputs as a list.
  std::vector<std::string> inputs;
  // For an integer operator: the operator that does its work in float, with its domain, and the
  // names of that operator's inputs.
  std::string float_operator;
  std::vector<std::string> float_inputs;
};

// Null for an operator that no row has.
const OnnxOperator* find_onnx_operator(std::string_view domain, const std::string& op_type);

}  // namespace twinlens::from_onnx
