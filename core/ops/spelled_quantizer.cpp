#include "core/ops/spelled_quantizer.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>

#include "core/ops/arguments.h"

namespace twinlens {
namespace {

// No spelling has more nodes than this between its rounding and either end.
constexpr std::size_t most_steps = 20;

// One node on the tensor's way through the quantizer.
struct Step {
  enum class Kind : std::uint8_t { Move, Shift, Scale, Clamp, Round };

  Kind kind = Kind::Move;
  NodeId node = none;
  ValueId tensor = none;                // The operand that is being quantized.
  const Argument* parameter = nullptr;  // The other operand of a shift or a scaling.
  bool is_inverse = false;              // It subtracts, or divides.
};

// What a scaling multiplies or divides by, before any casts, reshapes and reciprocals.
struct Factor {
  Quantizer::Operand operand;
  bool divides = false;
};

bool is_given(const Argument* argument) {
  return argument != nullptr && argument->get<std::monostate>() == nullptr;
}

bool is_float8(DType dtype) { return is_floating(dtype) && holds_levels(dtype); }

bool is_reshape(const Node& node) { return node.info.canonical == "aten::reshape"; }

bool is_reshape_or_cast(const Node& node) {
  return is_reshape(node) || node.info.canonical == "aten::to";
}

bool may_compute_a_scale(const Node& node) {
  const Metatype type = node.info.metatype;
  return node.info.only_moves_data() || node.info.trait == Trait::ChoosesScale ||
         node.info.canonical == "aten::where" || type == Metatype::Arithmetic ||
         type == Metatype::Reduction || type == Metatype::Comparison ||
         (type == Metatype::Creation && node.info.trait != Trait::Random);
}

bool is_one(const Dim& dim) { return dim.size == 1; }

class Recogniser {
 public:
  Recogniser(const Graph& graph, const Readers& readers, const NumberOf& number_of, NodeId rounding)
      : graph_(graph), readers_(readers), number_of_(number_of), rounding_(rounding) {}

  std::optional<SpelledQuantizer> recognise() {
    path_ = {{Step::Kind::Round, rounding_, node(rounding_).operand("self")}};
    if (!extend_to_scaling()) return std::nullopt;
    const Step scaling = path_.front();
    const bool scales_back = extend_to_scaling_back();
    if (!is_float8(type_of(rounding_)) && first(Step::Kind::Clamp) == path_.end()) {
      return std::nullopt;
    }
    Quantizer quantizer{.nodes = {rounding_}, .rounding_node = rounding_};
    describe_levels(quantizer, scaling);
    if (!(scales_back ? describe_fake(quantizer, scaling) : describe_raw(quantizer))) {
      return std::nullopt;
    }
    quantizer.input = path_.front().tensor;
    quantizer.input_reader = path_.front().node;
    quantizer.granularity = granularity(scaling);
    SpelledQuantizer found{std::move(quantizer)};
    for (const Step& step : path_) {
      if (node(step.node).operand("self") != step.tensor) found.reversed.push_back(step.node);
    }
    return found;
  }

 private:
  using Path = std::deque<Step>;

  const Node& node(NodeId id) const { return graph_.nodes[id]; }
  ValueId result_of(NodeId id) const { return node(id).results[0]; }
  DType type_of(NodeId id) const { return dtype_of(graph_.values[result_of(id)]); }
  const Shape& shape(ValueId id) const { return shape_of(graph_.values[id]); }
  bool has_shape(ValueId id) const {
    const std::optional<TensorType>& type = graph_.values[id].type;
    return type && type->has_shape;
  }
  Path::const_iterator first(Step::Kind kind) const {
    return std::ranges::find(path_, kind, &Step::kind);
  }
  bool is_on_path(ValueId id) const { return std::ranges::count(path_, id, &Step::tensor) > 0; }

  // The nodes that compute with the value. Reading its size or asserting its type does not count.
  std::vector<NodeId> users(ValueId id) const {
    std::vector<NodeId> nodes = readers_[id];
    std::erase_if(nodes, [&](NodeId reader) {
      const Role role = node(reader).role;
      return role == Role::Dead || role == Role::Assertion || role == Role::ShapeArithmetic;
    });
    return nodes;
  }

  // What the node does to `tensor`, if that is something a quantizer does.
  std::optional<Step> step_through(NodeId id, ValueId tensor) const {
    const Node& own = node(id);
    const std::string& op = own.info.canonical;
    if (tensor == none || own.role != node(rounding_).role || own.results.size() != 1) {
      return std::nullopt;
    }
    const bool is_first = own.operand("self") == tensor;
    if (!is_first &&
        (!commutes(own) || own.operand("other") != tensor || !written_operands(own).empty())) {
      return std::nullopt;
    }
    // Without shapes, there is no telling whether a reshape is undone.
    if (is_reshape(own) && !has_shape(tensor)) return std::nullopt;
    if (is_reshape_or_cast(own) || own.info.metatype == Metatype::Identity) {
      return Step{Step::Kind::Move, id, tensor};
    }
    if (op == "aten::clamp" && is_given(own.argument("min")) && is_given(own.argument("max"))) {
      return Step{Step::Kind::Clamp, id, tensor};
    }
    const Argument* parameter = own.argument(is_first ? "other" : "self");
    const Argument* alpha = own.argument("alpha");
    if (parameter == nullptr || is_given(own.argument("rounding_mode")) ||
        (alpha != nullptr && alpha->number() != 1.0)) {
      return std::nullopt;
    }
    if (op == "aten::add" || op == "aten::sub") {
      return Step{Step::Kind::Shift, id, tensor, parameter, op == "aten::sub"};
    }
    if (op != "aten::mul" && op != "aten::div") return std::nullopt;
    return Step{Step::Kind::Scale, id, tensor, parameter, op == "aten::div"};
  }

  // The step that gives this value. Of two operands, the one that varies or is larger is the
  // tensor.
  std::optional<Step> step_giving(ValueId id) const {
    const NodeId producer = graph_.values[id].producer;
    if (producer == none) return std::nullopt;
    const ValueId self = node(producer).operand("self");
    const ValueId other = node(producer).operand("other");
    const bool is_reversed =
        commutes(node(producer)) && self != none && other != none &&
        ((graph_.values[self].is_constant && !graph_.values[other].is_constant) ||
         (shape(self) != shape(id) && shape(other) == shape(id)));
    return step_through(producer, is_reversed ? other : self);
  }

  // The step that is the only user of this value.
  std::optional<Step> step_taking(ValueId id) const {
    const std::vector<NodeId> nodes = users(id);
    return nodes.size() == 1 && std::ranges::count(graph_.outputs, id) == 0
               ? step_through(nodes[0], id)
               : std::nullopt;
  }

  bool extend_to_scaling() {
    for (std::size_t steps = 0; steps < most_steps; ++steps) {
      const std::optional<Step> step = step_giving(path_.front().tensor);
      if (!step) break;
      path_.push_front(*step);
      if (step->kind == Step::Kind::Scale) return written_operands(node(step->node)).empty();
    }
    return false;
  }

  bool extend_to_scaling_back() {
    for (std::size_t steps = 0; steps < most_steps; ++steps) {
      const std::optional<Step> step = step_taking(result_of(path_.back().node));
      if (!step) break;
      path_.push_back(*step);
      if (step->kind == Step::Kind::Scale) return true;
    }
    return false;
  }

  Factor factor_of(const Step& scaling) const {
    Factor factor{{scaling.parameter->value(), scaling.node}, scaling.is_inverse};
    while (factor.operand.value != none && graph_.values[factor.operand.value].producer != none) {
      const NodeId id = graph_.values[factor.operand.value].producer;
      const Node& own = node(id);
      const bool inverts = own.info.canonical == "aten::reciprocal";
      const Argument* other = own.argument("other");
      const bool times_one =
          own.info.canonical == "aten::mul" && other != nullptr && number_of_(*other) == 1.0;
      if ((!inverts && !times_one && !is_reshape_or_cast(own)) || own.operand("self") == none) {
        break;
      }
      factor = {{own.operand("self"), id}, factor.divides != inverts};
    }
    return factor;
  }

  // The number that a scaling multiplies by, or that a shift adds.
  std::optional<double> amount_of(const Step& step) const {
    const std::optional<double> number = number_of_(*step.parameter);
    if (!number || !step.is_inverse) return number;
    return step.kind == Step::Kind::Scale ? 1 / *number : -*number;
  }

  bool undoes(const Step& back, const Step& scaling) const {
    const Factor down = factor_of(scaling);
    const Factor up = factor_of(back);
    if (down.operand.value != none && down.operand.value == up.operand.value) {
      return down.divides != up.divides;
    }
    return std::abs((amount_of(scaling).value_or(0) * amount_of(back).value_or(0)) - 1) < 1e-4;
  }

  bool is_derived(ValueId id, ValueId source, int depth = 4) const {
    if (id == none || id == source) return id != none;
    const NodeId producer = graph_.values[id].producer;
    return producer != none && depth > 0 &&
           std::ranges::any_of(node(producer).operands(), [&](ValueId operand) {
             return is_derived(operand, source, depth - 1);
           });
  }

  // Some quantizers subtract the least value first, and add it back last.
  void extend_to_offsets() {
    const std::optional<Step> before = step_giving(path_.front().tensor);
    const std::optional<Step> after = step_taking(result_of(path_.back().node));
    if (!before || !after || before->kind != Step::Kind::Shift ||
        after->kind != Step::Kind::Shift || !before->is_inverse || after->is_inverse ||
        !written_operands(node(before->node)).empty()) {
      return;
    }
    const std::optional<double> added = amount_of(*after);
    if (is_derived(after->parameter->value(), before->parameter->value()) ||
        (added && amount_of(*before) == -*added)) {
      path_.push_front(*before);
      path_.push_back(*after);
    }
  }

  // Whether the step is a cast or a reshape that may be the quantizer's own.
  bool is_own_move(const Step& step) const {
    return is_reshape_or_cast(node(step.node)) && node(step.node).module == node(rounding_).module;
  }

  // The path's nodes and those that only compute its parameters, in order. Empty if another node
  // uses a value on the path, since the quantizer cannot be skipped then.
  std::vector<NodeId> members_of(const Path& path) const {
    std::set<NodeId> members;
    for (const Step& step : path) members.insert(step.node);
    const auto stays_inside = [&](ValueId id) {
      return std::ranges::count(graph_.outputs, id) == 0 &&
             std::ranges::all_of(users(id), [&](NodeId user) { return members.contains(user); });
    };
    // Later nodes first, so that a node's users are decided before it is.
    for (std::set<NodeId> open = members; !open.empty();) {
      const NodeId id = open.extract(std::prev(open.end())).value();
      const Node& own = node(id);
      if (!members.contains(id) &&
          (own.role != node(rounding_).role || !may_compute_a_scale(own) ||
           !written_operands(own).empty() || !std::ranges::all_of(own.results, stays_inside))) {
        continue;
      }
      members.insert(id);
      for (const ValueId operand : own.operands()) {
        const NodeId producer = graph_.values[operand].producer;
        if (operand != path.front().tensor && producer != none) open.insert(producer);
      }
    }
    const bool is_closed = std::all_of(path.begin() + 1, path.end(),
                                       [&](const Step& step) { return stays_inside(step.tensor); });
    return is_closed ? std::vector(members.begin(), members.end()) : std::vector<NodeId>();
  }

  // Lengthens the path by as many casts and reshapes as leave its two ends of one type and shape.
  // Returns the quantizer's nodes, or nothing if there is no such path.
  std::vector<NodeId> extend_to_ends() {
    Path longest = path_;
    std::ptrdiff_t before = 0;
    std::ptrdiff_t after = 0;
    for (auto step = step_giving(longest.front().tensor);
         step && is_own_move(*step) && longest.size() < 4 * most_steps;
         step = step_giving(step->tensor), ++before) {
      longest.push_front(*step);
    }
    for (auto step = step_taking(result_of(longest.back().node));
         step && is_own_move(*step) && longest.size() < 4 * most_steps;
         step = step_taking(result_of(step->node)), ++after) {
      longest.push_back(*step);
    }
    for (std::ptrdiff_t head = 0; head <= before; ++head) {
      for (std::ptrdiff_t tail = 0; tail <= after; ++tail) {
        const Path path(longest.begin() + head, longest.end() - tail);
        const Value& input = graph_.values[path.front().tensor];
        const Value& output = graph_.values[result_of(path.back().node)];
        if (shape_of(input) != shape_of(output) ||
            (dtype_of(input) != dtype_of(output) && path.size() > path_.size())) {
          continue;
        }
        if (std::vector<NodeId> members = members_of(path); !members.empty()) {
          path_ = path;
          return members;
        }
      }
    }
    return {};
  }

  // Whether the step has a parameter. A straight-through estimator adds and subtracts the tensor
  // itself, which cancels out.
  bool has_parameter(const Step& step) const {
    return step.parameter != nullptr && !is_on_path(step.parameter->value());
  }

  std::optional<std::pair<double, double>> limits() const {
    const auto clamp = first(Step::Kind::Clamp);
    if (clamp == path_.end() || is_float8(type_of(rounding_))) return std::nullopt;
    const std::optional<double> lowest = number_of_(*node(clamp->node).argument("min"));
    const std::optional<double> highest = number_of_(*node(clamp->node).argument("max"));
    if (!lowest || !highest || *lowest >= *highest) return std::nullopt;
    return {{*lowest, *highest}};
  }

  void describe_levels(Quantizer& quantizer, const Step& scaling) const {
    const auto clamp = first(Step::Kind::Clamp);
    quantizer.rounded =
        result_of(clamp == path_.end() ? rounding_ : std::max(rounding_, clamp->node));
    const auto cast = std::find_if(first(Step::Kind::Round), path_.end(), [&](const Step& step) {
      return holds_levels(type_of(step.node));
    });
    if (cast != path_.end()) {
      quantizer.dtype = type_of(cast->node);
      if (clamp == path_.end() || cast > clamp) quantizer.rounded = result_of(cast->node);
    }
    if (const auto range = limits()) quantizer.levels = range->second - range->first + 1;
    if (const Factor factor = factor_of(scaling); factor.divides) quantizer.scale = factor.operand;
    quantizer.is_dynamic = std::ranges::any_of(path_, [&](const Step& step) {
      const ValueId id = has_parameter(step) ? step.parameter->value() : none;
      return id != none && !graph_.values[id].is_constant && !graph_.values[id].is_stored();
    });
  }

  // Follows a level from the clamp to the end of the path.
  std::optional<Grid> grid() const {
    const auto range = limits();
    if (!range) return std::nullopt;
    Grid grid{1, 0, range->first, range->second};
    for (auto step = first(Step::Kind::Clamp); step != path_.end(); ++step) {
      if (!has_parameter(*step)) continue;
      const std::optional<double> amount = amount_of(*step);
      if (!amount) return std::nullopt;
      if (step->kind == Step::Kind::Scale) {
        grid.scale = *amount;
      } else {
        grid.zero_point -= *amount / grid.scale;
      }
    }
    return grid.scale > 0 && std::isfinite(grid.high() - grid.low()) ? std::optional(grid)
                                                                     : std::nullopt;
  }

  bool describe_fake(Quantizer& quantizer, const Step& scaling) {
    if (!undoes(path_.back(), scaling)) return false;
    extend_to_offsets();
    quantizer.kind = QuantizerKind::Fake;
    quantizer.nodes = extend_to_ends();
    quantizer.outputs = {result_of(path_.back().node)};
    if (!quantizer.is_dynamic) quantizer.grid = grid();
    return !quantizer.nodes.empty();
  }

  // The levels go into a matrix product, so the rounding counts as that kernel's.
  bool describe_raw(Quantizer& quantizer) const {
    quantizer.kind = QuantizerKind::Kernel;
    for (const Step& step : path_) {
      if (step.tensor == quantizer.rounded) break;
      if (step.kind != Step::Kind::Shift) continue;
      const bool is_zero_point =
          !step.is_inverse && step.parameter->value() != none && quantizer.zero_point.value == none;
      if (!is_zero_point) quantizer.scale = {};  // The two would not give the real values back.
      quantizer.zero_point = {step.parameter->value(), step.node};
    }
    return quantizer.dtype != DType::Unknown &&
           std::ranges::any_of(users(result_of(path_.back().node)), [&](NodeId user) {
             return node(user).info.metatype == Metatype::Matmul;
           });
  }

  Granularity granularity(const Step& scaling) const {
    const ValueId id = scaling.parameter->value();
    if (id == none || number_of_(*scaling.parameter)) return Granularity::Tensor;
    if (!has_shape(id)) return Granularity::Unknown;
    const Shape& scales = shape(id);
    if (std::ranges::all_of(scales, is_one)) return Granularity::Tensor;
    const Shape& scaled = shape(scaling.tensor);
    const Shape& whole = shape(path_.front().tensor);
    if (!scaled.empty() && !whole.empty() && scaled.back() != whole.back()) {
      return Granularity::Group;
    }
    if (scales.size() == scaled.size() && is_one(scales.back()) &&
        std::equal(scales.begin(), scales.end() - 1, scaled.begin())) {
      return Granularity::Token;
    }
    return std::ranges::count_if(scales, is_one) + 1 == std::ssize(scales) ? Granularity::Channel
                                                                           : Granularity::Group;
  }

  const Graph& graph_;
  const Readers& readers_;
  const NumberOf& number_of_;
  NodeId rounding_;
  Path path_;
};

bool rounds(const Graph& graph, const Node& node) {
  if (node.onnx || node.results.size() != 1 || node.operand("self") == none) return false;
  if (node.info.canonical == "aten::round") return node.argument("decimals") == nullptr;
  return node.info.canonical == "aten::to" && is_float8(dtype_of(graph.values[node.results[0]])) &&
         !holds_levels(dtype_of(graph.values[node.operand("self")]));
}

}  // namespace

std::optional<SpelledQuantizer> spelled_quantizer_at(const Graph& graph, const Readers& readers,
                                                     const NumberOf& number_of, NodeId rounding) {
  if (!rounds(graph, graph.nodes[rounding])) return std::nullopt;
  return Recogniser(graph, readers, number_of, rounding).recognise();
}

}  // namespace twinlens
