#include "core/engine/onnx_differences.h"

#include <algorithm>
#include <array>

namespace twinlens {
namespace {

// The settings that ONNX and ATen both have, with the operator where only one has it that way.
constexpr auto shared_settings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"stride", ""},
    {"padding", ""},
    {"dilation", ""},
    {"groups", ""},
    {"kernel_size", ""},
    {"ceil_mode", ""},
    {"eps", ""},
    {"negative_slope", ""},
    {"approximate", ""},
    {"min_val", ""},
    {"max_val", ""},
    {"exponent", ""},
    {"other", ""},
    {"dim", "aten::softmax"},
    {"dim", "aten::log_softmax"},
    {"dim", "aten::cat"},
});

std::optional<float> as_float(const SettingValue& value) {
  if (const auto* real = value.get<double>()) return static_cast<float>(*real);
  if (const auto* whole = value.get<std::int64_t>()) return static_cast<float>(*whole);
  return std::nullopt;
}

// ONNX keeps its numbers in single precision, and has no words such as padding="same".
bool may_be_equal(const SettingValue& a, const SettingValue& b) {
  if (as_float(a) && as_float(b)) return as_float(a) == as_float(b);
  const auto is_number = [](const SettingValue& value) {
    return as_float(value) || value.get<SettingValue::List>() != nullptr;
  };
  return a.content.index() != b.content.index() && (!is_number(a) || !is_number(b));
}

}  // namespace

bool is_one_onnx_operator(const OperatorPair& operators) {
  return operators.nodes[Reference]->op == operators.nodes[Candidate]->op;
}

void compare_optional_arguments(const OperatorPair& operators, std::vector<Difference>& found) {
  const Sides<std::size_t> counts{operators.infos[Reference]->weights.size(),
                                  operators.infos[Candidate]->weights.size()};
  bool has_quantized_number = false;
  for (const SettingRow& row : settings_side_by_side(operators.infos)) {
    if (row.values[Reference] && row.values[Candidate]) continue;
    const Side side = row.values[Reference] ? Reference : Candidate;
    const auto own =
        std::ranges::find(operators.nodes[side]->arguments, row.name, &NamedArgument::name);
    if (own == operators.nodes[side]->arguments.end() || own->is_default ||
        own->argument.get<std::monostate>() != nullptr) {
      continue;
    }
    const ValueId tensor = operators.nodes[opposite(side)]->operand(row.name);
    const Graph& other = *operators.graphs[opposite(side)];
    const NodeId producer = tensor == none ? none : other.values[tensor].producer;
    if (producer != none && other.nodes[producer].info.trait == Trait::Dequantizes) {
      has_quantized_number = true;
      found.emplace_back(ConstantsDiffer{row.name});
    } else if (producer == none || other.nodes[producer].role != Role::ShapeArithmetic) {
      found.emplace_back(SettingsDiffer{operators.owner, row.name, row.values});
    }
  }
  if (counts[Reference] != counts[Candidate] && !has_quantized_number) {
    found.emplace_back(StoredTensorCountsDiffer{counts});
  }
}

void compare_shared_settings(const OperatorPair& operators, std::vector<Difference>& found) {
  const std::string& canonical = operators.infos[Reference]->canonical;
  for (const SettingRow& row : settings_side_by_side(operators.infos)) {
    const auto& [ours, theirs] = row.values;
    const bool is_shared = std::ranges::any_of(shared_settings, [&](const auto& entry) {
      return entry.first == row.name && (entry.second.empty() || entry.second == canonical);
    });
    if (is_shared && row.differs && ours && theirs && !may_be_equal(*ours, *theirs)) {
      found.emplace_back(SettingsDiffer{operators.owner, row.name, row.values});
    }
  }
}

}  // namespace twinlens
