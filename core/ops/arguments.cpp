#include "core/ops/arguments.h"

#include <fmt/format.h>

#include <algorithm>

#include <array>
#include <limits>

namespace twinlens {
namespace {

bool names_axis(std::string_view name) {
  return name == "dim" || name == "dims" || name == "dim0" || name == "dim1" ||
         name == "start_dim" || name == "end_dim" || name == "axis";
}

// The rank that a negative axis counts back from. It is the first operand's rank, or the result's
// for an operator that adds the axis that it names.
std::int64_t rank_for_axes(const Graph& graph, const Node& node) {
  std::vector<ValueId> tensors = node.operands();
  tensors.resize(std::min<std::size_t>(tensors.size(), 1));
  if (!node.results.empty()) tensors.push_back(node.results[0]);
  std::size_t rank = 0;
  for (const ValueId id : tensors) {
    if (const auto& type = graph.values[id].type) rank = std::max(rank, type->shape.size());
    const std::string& canonical = node.info.canonical;
    if (canonical != "aten::unsqueeze" && canonical != "aten::stack") break;
  }
  return static_cast<std::int64_t>(rank);
}

// `rank` is added to a negative integer. Pass 0 for an argument that is not an axis.
SettingValue setting_value(const Graph& graph, const Argument& argument, std::int64_t rank) {
  const auto convert = [&]<typename T>(const T& content) -> SettingValue {
    if constexpr (std::same_as<T, std::int64_t>) {
      return {content < 0 ? content + rank : content};
    } else if constexpr (std::same_as<T, ValueRef>) {
      return {graph.values[content.id].is_stored() ? ValueSource::Stored : ValueSource::Dynamic};
    } else if constexpr (std::same_as<T, Argument::List>) {
      SettingValue::List items;
      for (const Argument& item : content) items.push_back(setting_value(graph, item, rank));
      return {std::move(items)};
    } else {
      return {content};
    }
  };
  return std::visit(convert, argument.content);
}

// Shortens `stride=[2, 2]` to `stride=2`. A pooling with an empty stride gets its kernel size.
const Argument& shortest_form(const Node& node, const NamedArgument& named) {
  constexpr auto per_axis = std::to_array<std::string_view>(
      {"stride", "padding", "dilation", "kernel_size", "output_padding"});
  const auto* list = named.argument.get<Argument::List>();
  if (list == nullptr || std::ranges::count(per_axis, named.name) == 0) return named.argument;
  const auto kernel = std::ranges::find(node.arguments, "kernel_size", &NamedArgument::name);
  if (list->empty()) {
    return named.name == "stride" && kernel != node.arguments.end() ? shortest_form(node, *kernel)
                                                                    : named.argument;
  }
  const auto is_first = [&](const Argument& item) {
    return item.number() && item.number() == list->front().number();
  };
  return std::ranges::all_of(*list, is_first) ? list->front() : named.argument;
}

// A weight is stored, or is the result of weight decoding. Other constants, such as a table of
// positions that is also added to activations, are not weights.
bool is_weight_value(const Graph& graph, ValueId id) {
  const Value& value = graph.values[id];
  return value.type && value.is_constant &&
         (value.is_stored() || graph.nodes[value.producer].role == Role::WeightDecoding);
}

bool holds_tensor(const Graph& graph, const Argument& argument) {
  if (const auto* list = argument.get<Argument::List>()) {
    return std::ranges::any_of(*list,
                               [&](const Argument& item) { return holds_tensor(graph, item); });
  }
  return argument.value() != none && graph.values[argument.value()].type;
}

}  // namespace

std::vector<Setting> normalised_settings(const Graph& graph, const Node& node) {
  std::vector<Setting> settings;
  for (const NamedArgument& named : node.arguments) {
    if (named.is_encoding || holds_tensor(graph, named.argument)) continue;
    const std::int64_t rank = names_axis(named.name) ? rank_for_axes(graph, node) : 0;
    settings.push_back({named.name, setting_value(graph, shortest_form(node, named), rank)});
  }
  return settings;
}

bool commutes(const Node& node) {
  const Argument* alpha = node.argument("alpha");
  return node.info.trait == Trait::Commutative && (alpha == nullptr || alpha->number() == 1.0);
}

std::vector<std::size_t> tensor_positions(const Graph& graph, const Node& node,
                                          bool with_constants) {
  std::vector<std::size_t> places;
  std::size_t place = 0;
  const auto visit = [&](const Argument& argument) {
    const ValueId id = argument.value();
    if (id != none && graph.values[id].type && (with_constants || !graph.values[id].is_constant)) {
      places.push_back(place);
    }
    ++place;
  };
  for (const NamedArgument& named : node.arguments) {
    const auto* list = named.argument.get<Argument::List>();
    if (list != nullptr && holds_tensor(graph, named.argument)) {
      std::ranges::for_each(*list, visit);
    } else {
      visit(named.argument);
    }
  }
  return places;
}

std::vector<ValueId> real_operands(const Node& node) {
  std::vector<ValueId> operands;
  for (const NamedArgument& named : node.arguments) {
    if (!named.is_encoding) named.argument.collect_values(operands);
  }
  return operands;
}

bool is_set(const Node& node, std::string_view flag) {
  const Argument* argument = node.argument(flag);
  return argument != nullptr && argument->get<bool>() != nullptr && *argument->get<bool>();
}

std::vector<ValueId> written_operands(const Node& node) {
  std::vector<ValueId> operands;
  for (const NamedArgument& named : node.arguments) {
    if (named.is_written) named.argument.collect_values(operands);
  }
  return operands;
}

std::optional<std::pair<double, double>> clamp_bounds(const Node& node) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const std::string& op = node.info.canonical;
  if (op == "aten::relu" || op == "aten::relu6") return {{0, op == "aten::relu" ? infinity : 6}};
  if (op != "aten::hardtanh" && !op.starts_with("aten::clamp")) return std::nullopt;
  std::pair bounds(-infinity, infinity);
  for (const NamedArgument& named : node.arguments) {
    if (!named.name.starts_with("min") && !named.name.starts_with("max")) continue;
    if (named.argument.value() != none) return std::nullopt;
    double& bound = named.name.starts_with("min") ? bounds.first : bounds.second;
    bound = named.argument.number().value_or(bound);
  }
  return bounds;
}

bool is_training(const Node& node) {
  const std::string& canonical = node.info.canonical;
  if (canonical == "aten::batch_norm") {
    return is_set(node, "training") && node.operand("running_mean") != none;
  }
  const Argument* rate = node.argument("p");
  return canonical == "aten::dropout" && is_set(node, "train") &&
         (rate == nullptr || rate->number() != 0.0);
}

bool takes_weight(const Graph& graph, const Node& node, const NamedArgument& argument) {
  const OperatorInfo& info = node.info;
  if (argument.is_descriptive || argument.is_encoding) return true;
  switch (info.metatype) {
    case Metatype::Convolution:
    case Metatype::Normalisation:
      return argument.name != "input" && argument.name != "self" && argument.name != "skip" &&
             argument.name != "sum" && info.canonical != "aten::_weight_norm";
    case Metatype::Recurrent:
      return argument.name != "input" && argument.name != "hx" &&
             (!node.onnx || argument.name != "cx");
    case Metatype::Attention:
      return node.onnx && (argument.name == "other" || argument.name == "bias");
    case Metatype::Embedding:
    case Metatype::Activation:
      return argument.name == "weight";
    case Metatype::Linear:
      return argument.name != "input" && argument.name != "mat1";
    case Metatype::Matmul:
      // A product of constants takes no weight. Its result may be a weight, if its readers say so.
      return !std::ranges::all_of(node.operands(),
                                  [&](ValueId id) { return graph.values[id].is_constant; });
    default:
      return false;
  }
}

bool holds_levels(DType dtype) {
  return is_floating(dtype) ? element_size(dtype) == 1 : dtype != DType::Unknown;
}

std::int64_t element_count(const Value& value) {
  std::int64_t count = value.type ? 1 : 0;
  for (const Dim& dim : shape_of(value)) count *= dim.size;
  return count;
}

std::vector<ValueId> recurrent_weights(const Graph& graph, const Node& node) {
  std::vector<ValueId> weights;
  for (const NamedArgument& named : node.arguments) {
    if (node.onnx ? named.name.ends_with("weight") : takes_weight(graph, node, named)) {
      named.argument.collect_values(weights);
    }
  }
  // ONNX stacks the two directions' matrices.
  std::erase_if(weights, [&](ValueId id) {
    return !is_weight_value(graph, id) || shape_of(graph.values[id]).size() != (node.onnx ? 3 : 2);
  });
  return weights;
}

ValueId layer_bias(const Graph& graph, const Node& node) {
  if (node.info.metatype != Metatype::Convolution && node.info.metatype != Metatype::Linear) {
    return none;
  }
  for (const char* name :
       {node.info.canonical == "aten::addmm" ? "self" : "bias", "unpacked_bias"}) {
    const ValueId id = node.operand(name);
    if (id != none && is_weight_value(graph, id)) return id;
  }
  return none;
}

std::int64_t packed_levels_per_byte(const Node& node) {
  return node.argument("qGroupSize") != nullptr ? 2 : 1;
}

std::optional<WeightOperand> main_weight(const Graph& graph, const Node& node) {
  if (node.info.metatype == Metatype::Recurrent) {
    const std::vector<ValueId> weights = recurrent_weights(graph, node);
    return weights.empty() ? std::nullopt : std::optional(WeightOperand{weights[0]});
  }
  // An integer sum or product decodes its constant operand too, which is no weight for that.
  if (node.onnx &&
      (node.info.metatype == Metatype::Arithmetic || node.info.metatype == Metatype::Indexing)) {
    return std::nullopt;
  }
  for (const NamedArgument& named : node.arguments) {
    const bool on_the_right = named.name == "mat2" || named.name == "other";
    const ValueId id = named.argument.value();
    if (id == none ||
        (named.name != "weight" && named.name != "unpacked_weight" && !on_the_right) ||
        !is_weight_value(graph, id) || !takes_weight(graph, node, named)) {
      continue;
    }
    const std::size_t rank = shape_of(graph.values[id]).size();
    if (rank == 0) continue;
    if (node.info.trait == Trait::PacksWeight) return WeightOperand{.value = id, .is_packed = true};
    WeightOperand weight{id, on_the_right ? rank - 1 : 0};
    const bool transposed =
        node.op.find("::conv_transpose") != std::string::npos || is_set(node, "transposed");
    if (transposed && rank > 1) {
      weight.channel_axis = 1;
      weight.transposed_groups = static_cast<std::int64_t>(node.number("groups", 1));
    }
    return weight;
  }
  return std::nullopt;
}

}  // namespace twinlens
