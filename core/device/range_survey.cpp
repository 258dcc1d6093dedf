#include "core/device/range_survey.h"

#include <algorithm>
#include <limits>

#include "core/analysis/lockstep.h"
#include "core/device/device_tensors.h"
#include "core/runtime/interpreter.h"
#include "core/runtime/narrow_model.h"
#include "core/runtime/tensors.h"

namespace twinlens {
namespace {

constexpr double vanished_noise_share = 0.01;  // An SQNR of 20 dB.

struct RangeSums {
  double peak = 0;
  double least = std::numeric_limits<double>::infinity();
  double signal = 0;
  double noise = 0;
};

}  // namespace

struct RangeSurvey::State {
  const Graph& graph;
  DType type;
  Interpreter run;
  std::unordered_map<ValueId, RangeSums> sums;

  void add(ValueId value, const at::Tensor& tensor) {
    if (!tensor.defined() || tensor.scalar_type() != at::kFloat || tensor.numel() == 0 ||
        tensor.layout() != at::kStrided) {
      return;
    }
    const at::Tensor values =
        tensor.masked_fill(tensor.le(std::numeric_limits<float>::lowest() / 2), 0)
            .nan_to_num_(0, 0, 0);
    const auto [least, most] = values.aminmax();
    RangeSums& own = sums[value];
    own.least = std::min(own.least, least.item().toDouble());
    own.peak = std::max({own.peak, -least.item().toDouble(), most.item().toDouble()});
    own.signal += energy(values);
    own.noise += energy(values.to(scalar_type(type)).sub(values).nan_to_num_(0, 0, 0));
  }
};

RangeSurvey::RangeSurvey(const Model& model, DType type, const Progress& progress)
    : state_(std::make_unique<State>(model.graph, type,
                                     Interpreter(model, progress, decoded_weight_budget))) {}

RangeSurvey::~RangeSurvey() = default;

void RangeSurvey::add(const Sample& sample, std::size_t index) {
  state_->run.start(sample, index, {std::bind_front(&State::add, state_.get())});
  state_->run.finish();
}

std::optional<TensorRange> RangeSurvey::range_of(ValueId value) {
  State& state = *state_;
  if (state.graph.values[value].is_constant && !state.sums.contains(value)) {
    state.add(value, state.run.tensor(value));
  }
  const auto found = state.sums.find(value);
  if (found == state.sums.end()) return std::nullopt;
  const RangeSums& sums = found->second;
  const bool rounds_to_zero =
      state.type == DType::Float16 && c10::Half(static_cast<float>(sums.least)) == 0;
  return TensorRange{
      {sums.peak, largest_number(state.type), sums.noise > vanished_noise_share * sums.signal},
      sums.least > 0 && rounds_to_zero};
}

}  // namespace twinlens
