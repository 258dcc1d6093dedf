#include "core/graph/text.h"

#include <fmt/format.h>

#include "core/base/enum_names.h"

namespace twinlens {
namespace {

template <typename Items, typename Spell>
std::string joined(const Items& items, std::string_view separator, Spell spell) {
  std::string text;
  for (const auto& item : items) {
    if (&item != items.data()) text += separator;
    text += spell(item);
  }
  return text;
}

struct ArgumentFormatter {
  const Graph& graph;

  template <typename Plain>
  std::string operator()(const Plain& plain) const {
    return setting_text(SettingValue{plain});
  }
  std::string operator()(ValueRef ref) const { return '%' + graph.values.at(ref.id).name; }
  std::string operator()(double number) const {
    const std::string text = fmt::format("{}", number);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
  }
  std::string operator()(const Argument::List& list) const {
    const auto spell = [&](const Argument& item) { return std::visit(*this, item.content); };
    return '[' + joined(list, ", ", spell) + ']';
  }
};

std::string declaration(const Value& value) {
  if (!value.type || !value.type->has_shape) return '%' + value.name;
  const auto spell = [](const Dim& d) { return d.is_fixed() ? std::to_string(d.size) : d.symbol; };
  return fmt::format("%{}: {}[{}]", value.name, dtype_name(value.type->dtype),
                     joined(value.type->shape, ",", spell));
}

}  // namespace

std::string_view declaration_keyword(ValueKind kind) {
  return kind == ValueKind::Result ? "input" : enum_name(kind);
}

std::string graph_text(const Graph& graph) {
  std::string text;
  for (const Value& value : graph.values) {
    if (value.is_stored() || graph.nodes.at(value.producer).is_input()) {
      text += fmt::format("{} {}\n", declaration_keyword(value.kind), declaration(value));
    }
  }
  const auto result = [&](ValueId id) { return declaration(graph.values[id]); };
  const auto argument = [&](const NamedArgument& named) {
    return named.name + '=' + std::visit(ArgumentFormatter{graph}, named.argument.content);
  };
  for (const Node& node : graph.nodes) {
    if (node.is_input()) continue;
    text += fmt::format("{} = {}{}{}({}){}{}\n", joined(node.results, ", ", result), node.op,
                        node.overload.empty() ? "" : ".", node.overload,
                        joined(node.arguments, ", ", argument), node.module.empty() ? "" : " @",
                        node.module);
  }
  for (const ValueId id : graph.tensor_outputs()) {
    text += fmt::format("output %{}\n", graph.values[id].name);
  }
  return text;
}

}  // namespace twinlens
