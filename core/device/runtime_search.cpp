#include "core/device/runtime_search.h"

#include <algorithm>
#include <magic_enum/magic_enum.hpp>

#include "core/analysis/lockstep.h"
#include "core/device/device_tensors.h"
#include "core/device/onnx_cutter.h"
#include "core/device/tolerance.h"
#include "core/runtime/interpreter.h"

namespace twinlens {
namespace {

// The nodes from `begin` up to `end`.
struct NodeRange {
  NodeId begin = 0;
  NodeId end = 0;

  bool operator==(const NodeRange&) const = default;
};

class RuntimeSearch {
 public:
  RuntimeSearch(const PreparedModel& model, const Sample& sample, std::size_t index,
                const Progress& progress)
      : graph_(model.graph()),
        sample_(sample),
        index_(index),
        progress_(progress),
        tolerance_(runtime_tolerance(model)),
        grids_(model),
        cutter_(model.model.path),
        run_(model.model, progress, decoded_weight_budget),
        last_reader_(graph_.values.size()) {
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      const Node& node = graph_.nodes[id];
      if (node.role == Role::Dead) continue;
      for (const ValueId value : graph_.needs(node)) last_reader_[value] = id;
      const bool follows_region = id > 0 && graph_.nodes[id - 1].region != none;
      if (node.onnx && node.region == none && node.role != Role::WeightDecoding &&
          !follows_region) {
        cuts_.push_back(id);
      }
    }
    for (const ValueId output : graph_.outputs) last_reader_[output] = graph_.nodes.size();
    cuts_.push_back(graph_.nodes.size());
  }

  std::optional<RuntimeFault> find() {
    NodeRange range = first_that_differs();
    if (!fault_) return std::nullopt;
    for (const OptimisationLevel level : magic_enum::enum_values<OptimisationLevel>()) {
      level_ = level;
      if (differs(range)) break;
    }
    // A shorter stretch has less rounding to hide in, so its end may move again.
    for (NodeRange before; before != range;) {
      before = range;
      range.end =
          boundary(range.begin, range.end, [&](NodeId at) { return differs({range.begin, at}); });
      range.begin =
          boundary(range.end, range.begin, [&](NodeId at) { return differs({at, range.end}); });
    }
    if (fault_) fault_->kernels = new_operators(model_, optimised_model(model_, level_));
    return fault_;
  }

 private:
  // Tries short stretches that overlap by half, since they have least rounding to hide a fault in,
  // and then the whole graph.
  NodeRange first_that_differs() {
    constexpr std::size_t most_stretches = 48;
    constexpr std::size_t shortest_step = 8;
    const std::size_t step = std::max(shortest_step, cuts_.size() / most_stretches);
    for (std::size_t at = 0; at + step < cuts_.size(); at += step) {
      const NodeRange range{cuts_[at], cuts_[std::min(at + (2 * step), cuts_.size() - 1)]};
      if (differs(range)) return range;
    }
    const NodeRange whole{graph_.inputs.size(), graph_.nodes.size()};
    differs(whole);
    return whole;
  }

  // The cut between `good` and `bad` that is nearest to `good`, and still shows the fault.
  NodeId boundary(NodeId good, NodeId bad, const std::function<bool(NodeId)>& shows) const {
    while (true) {
      const auto first = std::ranges::upper_bound(cuts_, std::min(good, bad));
      const auto last = std::ranges::lower_bound(cuts_, std::max(good, bad));
      if (first >= last) return bad;
      const NodeId middle = first[(last - first) / 2];
      (shows(middle) ? bad : good) = middle;
    }
  }

  // The tensors that enter and leave the nodes, with or without noise on those nodes' results.
  std::map<ValueId, at::Tensor> tensors_around(NodeRange range, bool is_noisy) {
    std::map<ValueId, at::Tensor> tensors;
    RoundingNoise noise(graph_, tolerance_);
    const auto keep = [&](ValueId value, const at::Tensor& computed) {
      const NodeId producer = graph_.values[value].producer;
      const bool is_inside = producer >= range.begin;
      at::Tensor tensor = is_noisy && is_inside ? noise.added_to(value, computed) : computed;
      if (last_reader_[value] >= (is_inside ? range.end : range.begin) &&
          graph_.nodes[producer].region == none && !graph_.values[value].is_constant) {
        tensors[value] = tensor;
      }
      return tensor;
    };
    run_.start(sample_, index_, {.revise = keep});
    while (run_.next_node() < range.end) run_.step();
    return tensors;
  }

  // Whether the nodes give other results when they are cut out. If so, they become the fault.
  bool differs(NodeRange range) {
    progress_.report("Cutting the graph to find ONNX Runtime's fault");
    const std::map<ValueId, at::Tensor> exact = tensors_around(range, false);
    const auto is_input = [&](ValueId id) { return graph_.values[id].producer < range.begin; };
    NamedTensors inputs;
    NamedTensors outputs;
    for (const auto& [id, tensor] : exact) {
      (is_input(id) ? inputs : outputs)[graph_.values[id].name] = tensor;
    }
    if (outputs.empty()) return false;
    std::string model;
    std::map<ValueId, at::Tensor> noisy;
    try {
      model = cutter_.cut(inputs, outputs).model;
      outputs = OptimisedSession(model, level_).run(inputs);
      noisy = tensors_around(range, true);
    } catch (const Cancelled&) {
      throw;
    } catch (const std::exception&) {
      return false;  // The graph cannot be cut here, as in the middle of a sequence.
    }
    for (const auto& [id, expected] : exact) {
      const std::string& name = graph_.values[id].name;
      if (is_input(id)) continue;
      StretchSums sums(tolerance_);
      sums.add(expected, outputs.at(name), noisy[id], grids_.of(id, expected), index_);
      if (const Stretch stretch = sums.result(name); !stretch.follows) {
        fault_ = {level_, stretch, stretch_nodes(graph_, id, is_input)};
        model_ = cutter_.cut(inputs, {{name, expected}}).model;
        return true;
      }
    }
    return false;
  }

  const Graph& graph_;
  const Sample& sample_;
  std::size_t index_;
  const Progress& progress_;
  Tolerance tolerance_;
  ValueGrids grids_;
  OnnxCutter cutter_;
  Interpreter run_;
  std::vector<NodeId> last_reader_;  // By value.
  std::vector<NodeId> cuts_;         // The nodes before which the graph can be cut.
  OptimisationLevel level_ = OptimisationLevel::All;
  std::optional<RuntimeFault> fault_;
  std::string model_;  // The fault's nodes, cut out.
};

}  // namespace

std::optional<RuntimeFault> find_runtime_fault(const PreparedModel& model, const Sample& sample,
                                               std::size_t index, const Progress& progress) {
  return RuntimeSearch(model, sample, index, progress).find();
}

}  // namespace twinlens
