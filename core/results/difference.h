// The ways in which the two sides of a pair can differ.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/base/index.h"
#include "core/graph/setting.h"
#include "core/graph/types.h"

namespace twinlens {

// The broad kind of a difference, as a report's `kind` names it.
enum class DifferenceKind : std::uint8_t {
  Quantized,
  Fused,  // The same computation, in other operators.
  Weights,
  Arguments,
  Shape,
  Type,
  Inputs,
  Operator,
};

// Which of a pair's tensors a difference is about.
enum class PairTensor : std::uint8_t { Result, Weight };

// The sides round differently. Each list holds indices into that model's quantizers.
struct QuantizersDiffer {
  Sides<std::vector<std::size_t>> quantizers;
};

// The sides use different operators.
struct OperatorsDiffer {
  Sides<std::string> operators;
  bool is_respelling = false;  // The two are known to be able to compute the same.
};

// One side has folded a batch norm into its weights.
struct NormFolded {
  Side side = Candidate;
};

// A constant factor has moved between an activation and a weight, as SmoothQuant moves it.
struct FactorMoved {
  bool is_scaler = false;  // The pair applies the factor, so its results differ by that factor.
};

// One side does in several operators what the other does in fewer.
struct OperatorCountsDiffer {
  Sides<std::size_t> counts{};
};

// An argument has another value, or is given on one side only.
struct SettingsDiffer {
  std::string node;  // The operator that takes it; empty for the pair's main operator.
  std::string name;
  Sides<std::optional<SettingValue>> values;
};

// An operator takes its operands in another order.
struct OperandsSwapped {
  std::string node;  // Empty for the pair's main operator.
};

// An operator takes another number of stored tensors, as when a bias is removed.
struct StoredTensorCountsDiffer {
  Sides<std::size_t> counts{};
};

// The pair's inputs come from other places.
struct InputsDiffer {};

// The result or the main weight has another shape.
struct ShapesDiffer {
  PairTensor tensor = PairTensor::Result;
  Sides<Shape> shapes;
};

// The result or the main weight has another data type.
struct TypesDiffer {
  PairTensor tensor = PairTensor::Result;
  Sides<DType> dtypes{};
};

// The main weight has other values. `Pair::weight` says by how much, once it is compared in full.
struct WeightsDiffer {};

// A bias, a statistic or another constant has other values.
struct ConstantsDiffer {
  std::string name;
  std::optional<double> max_error;
};

// A difference from a report that holds only its sentence.
struct SavedDifference {
  DifferenceKind kind = DifferenceKind::Operator;
  std::string text;
};

// One way in which the two sides of a pair differ.
using Difference =
    std::variant<QuantizersDiffer, OperatorsDiffer, NormFolded, FactorMoved, OperatorCountsDiffer,
                 SettingsDiffer, OperandsSwapped, StoredTensorCountsDiffer, InputsDiffer,
                 ShapesDiffer, TypesDiffer, WeightsDiffer, ConstantsDiffer, SavedDifference>;

// The broad kind that this difference belongs to.
DifferenceKind kind_of(const Difference& difference);

// How a pair or a node shows in a diff, in one word.
enum class DiffStatus : std::uint8_t { Same, Weights, Fused, Quantized, Changed, Added, Removed };

// For ordering statuses: 0 for Same, and higher the more a status matters.
int severity(DiffStatus status);

// The status that matters more.
inline DiffStatus more_severe(DiffStatus a, DiffStatus b) {
  return severity(a) < severity(b) ? b : a;
}

// Whether the model computes something else there, and not the same thing less precisely.
inline bool is_edit(DiffStatus status) { return severity(status) >= severity(DiffStatus::Changed); }

// The status of a pair with these differences: that of the most severe one.
DiffStatus status_of(std::span<const Difference> differences);

}  // namespace twinlens
