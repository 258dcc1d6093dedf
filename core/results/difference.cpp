#include "core/results/difference.h"

#include "core/base/overloaded.h"

namespace twinlens {
namespace {

DiffStatus status_for(DifferenceKind kind) {
  switch (kind) {
    case DifferenceKind::Weights:
      return DiffStatus::Weights;
    case DifferenceKind::Fused:
      return DiffStatus::Fused;
    case DifferenceKind::Quantized:
      return DiffStatus::Quantized;
    default:
      return DiffStatus::Changed;
  }
}

}  // namespace

DifferenceKind kind_of(const Difference& difference) {
  using Kind = DifferenceKind;
  return std::visit(Overloaded{[](const QuantizersDiffer&) { return Kind::Quantized; },
                               [](const OperatorsDiffer& two) {
                                 return two.is_respelling ? Kind::Fused : Kind::Operator;
                               },
                               [](const NormFolded&) { return Kind::Fused; },
                               [](const FactorMoved&) { return Kind::Fused; },
                               [](const OperatorCountsDiffer&) { return Kind::Fused; },
                               [](const SettingsDiffer&) { return Kind::Arguments; },
                               [](const OperandsSwapped&) { return Kind::Inputs; },
                               [](const StoredTensorCountsDiffer&) { return Kind::Arguments; },
                               [](const InputsDiffer&) { return Kind::Inputs; },
                               [](const ShapesDiffer&) { return Kind::Shape; },
                               [](const TypesDiffer&) { return Kind::Type; },
                               [](const WeightsDiffer&) { return Kind::Weights; },
                               [](const ConstantsDiffer&) { return Kind::Weights; },
                               [](const SavedDifference& saved) { return saved.kind; }},
                    difference);
}

int severity(DiffStatus status) {
  switch (status) {
    case DiffStatus::Same:
      return 0;
    case DiffStatus::Weights:
      return 1;
    case DiffStatus::Fused:
      return 2;
    case DiffStatus::Quantized:
      return 3;
    case DiffStatus::Changed:
      return 4;
    case DiffStatus::Added:
      return 5;
    case DiffStatus::Removed:
      return 6;
  }
  return 0;
}

DiffStatus status_of(std::span<const Difference> differences) {
  DiffStatus status = DiffStatus::Same;
  for (const Difference& difference : differences) {
    status = more_severe(status, status_for(kind_of(difference)));
  }
  return status;
}

}  // namespace twinlens
