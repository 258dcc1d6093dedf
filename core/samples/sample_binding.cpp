#include "core/samples/sample_binding.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include <array>
#include "core/base/error.h"
#include "core/base/printable.h"
#include "core/samples/generated_samples.h"

namespace twinlens {
namespace {

std::string inputs_of(const Model& model) {
  std::string names;
  for (const InputSlot& slot : model.input_slots) {
    if (slot.value != none) names += (names.empty() ? "" : ", ") + slot.name();
  }
  return fmt::format("{} ({})", counted(model.graph.inputs.size(), "input"), names);
}

// The leaf as a setting, under whose equality 2 equals 2.0. Absent for a tensor.
std::optional<SettingValue> plain_value(const Leaf& leaf) {
  if (const auto* flag = std::get_if<bool>(&leaf)) return SettingValue{*flag};
  if (const auto* whole = std::get_if<std::int64_t>(&leaf)) return SettingValue{*whole};
  if (const auto* real = std::get_if<double>(&leaf)) return SettingValue{*real};
  if (const auto* text = std::get_if<std::string>(&leaf)) return SettingValue{*text};
  if (std::holds_alternative<StoredTensor>(leaf)) return std::nullopt;
  return SettingValue();
}

std::string leaf_text(const Leaf& leaf) {
  const std::optional<SettingValue> plain = plain_value(leaf);
  return plain ? setting_text(*plain) : "a tensor";
}

// Appends the leaf to the sample. If the export made this input a constant, checks that the leaf
// equals the constant instead.
void assign(Sample& sample, const InputSlot& slot, const Leaf& leaf) {
  if (slot.value != none) {
    sample.push_back(leaf);
  } else if (plain_value(leaf) != plain_value(slot.fixed)) {
    fail(
        "input \"{}\" is {}, but the model was exported with it fixed at {}. Leave it out, or "
        "export the model again.",
        slot.name(), leaf_text(leaf), leaf_text(slot.fixed));
  }
}

// Follows the slot's path from one argument down to a leaf. Null if there is no such leaf.
const SavedValue* descend(const SavedValue* saved, const InputSlot& slot) {
  for (std::size_t at = 1; saved != nullptr && at < slot.path.size(); ++at) {
    const bool by_index = saved->kind == SavedValue::Kind::Sequence && !slot.index_path.empty();
    saved = saved->child(by_index ? slot.index_path[at] : slot.path[at]);
  }
  if (saved != nullptr && saved->kind == SavedValue::Kind::Unreadable) fail("{}", saved->problem);
  return saved != nullptr && saved->kind == SavedValue::Kind::Leaf ? saved : nullptr;
}

// Finds the slot's leaf in a file's content. If the model takes `one_argument`, the content may
// also be that argument itself.
const SavedValue* find_leaf(const SavedValue& saved, const InputSlot& slot, bool one_argument) {
  const bool by_name = saved.kind == SavedValue::Kind::Dict;
  const SavedValue* argument =
      saved.child(by_name ? slot.path.at(0) : std::to_string(slot.position));
  // numpy.savez(path, x, mask=mask) calls its first array arr_0.
  if (argument == nullptr) argument = saved.child("arr_" + std::to_string(slot.position));
  const SavedValue* found = descend(argument, slot);
  return found == nullptr && one_argument ? descend(&saved, slot) : found;
}

bool holds_dict(const SavedValue& saved) {
  return saved.kind == SavedValue::Kind::Dict || std::ranges::any_of(saved.children, holds_dict);
}

bool holds_named_tuple(const SavedValue& saved) {
  return (saved.is_named_tuple && saved.children.size() > 1) ||
         std::ranges::any_of(saved.children, holds_named_tuple);
}

// The sample's shapes and numbers, for a message: "x of shape 9x9x8, n = 3".
std::string sample_text(const Sample& sample, const Model& model) {
  std::string text;
  std::size_t at = 0;
  for (const InputSlot& slot : model.input_slots) {
    if (slot.value == none) continue;
    const Leaf& leaf = sample.at(at++);
    const auto* tensor = std::get_if<StoredTensor>(&leaf);
    text += (text.empty() ? "" : ", ") + slot.name();
    text += tensor != nullptr ? " of shape " + shape_text(tensor->sizes) : " = " + leaf_text(leaf);
  }
  return text;
}

// Checks the leaves of one sample, and that each dynamic size is the same in all of them.
class SampleCheck {
 public:
  SampleCheck(const Model& model, const std::string& name) : model_(model), name_(name) {}

  void check(const InputSlot& slot, const Leaf& leaf) {
    input_ = slot.name();
    const auto& type = model_.graph.values[slot.value].type;
    const auto* tensor = std::get_if<StoredTensor>(&leaf);
    if (slot.default_value && std::holds_alternative<std::monostate>(leaf)) return;
    if (type.has_value() != (tensor != nullptr)) {
      refuse("is " + leaf_text(leaf), type ? "a tensor" : "a number", "Save it as that.");
    }
    if (!type || tensor == nullptr || !type->has_shape) return;
    check_layout(*tensor, type->shape);
    const bool widens =
        tensor->dtype != DType::Bool && !is_floating(tensor->dtype) && type->dtype == DType::Int64;
    const bool casts = is_floating(tensor->dtype) && is_floating(type->dtype) &&
                       (!is_complex(tensor->dtype) || is_complex(type->dtype));
    if (tensor->dtype != type->dtype && !widens && !casts) {
      refuse(fmt::format("holds {}", dtype_name(tensor->dtype)), dtype_name(type->dtype),
             tensor->dtype == DType::UInt8
                 ? "Preprocess it as you do for the model, then save it."
                 : "A cast would change its values. Save it in that type.");
    }
    check_shape(*tensor, type->shape);
  }

 private:
  [[noreturn]] void refuse(std::string_view got, std::string_view wanted,
                           std::string_view remedy) const {
    fail("{}: input \"{}\" {}, but {} takes {}. {}", name_, input_, got, model_.path, wanted,
         remedy);
  }

  // Names the commonest reason why an image's shape does not fit.
  void check_layout(const StoredTensor& tensor, const Shape& shape) const {
    const std::size_t rank = tensor.sizes.size();
    if (shape.size() != 4 || (rank != 3 && rank != 4)) return;
    const auto fits = [&](const std::array<std::size_t, 3>& order) {
      return std::ranges::equal(std::span(shape).last(3), order,
                                [&](const Dim& dim, std::size_t at) {
                                  return !dim.is_fixed() || dim.size == tensor.sizes[rank - 3 + at];
                                });
    };
    const auto has_colours = [](const Dim& dim) { return dim.size >= 1 && dim.size <= 4; };
    if (fits({0, 1, 2})) return;
    const std::string got = "has shape " + shape_text(tensor.sizes);
    if (has_colours(shape[1]) && fits({2, 0, 1})) {
      refuse(got + ", which is channels-last", shape_text(shape),
             "Move the channels with movedim(-1, -3), and save it again.");
    }
    if (has_colours(shape[3]) && fits({1, 2, 0})) {
      refuse(got + ", which is channels-first", shape_text(shape),
             "Move the channels with movedim(-3, -1), and save it again.");
    }
  }

  void check_shape(const StoredTensor& tensor, const Shape& shape) {
    const auto require = [&](bool holds, const std::string& condition) {
      if (holds) return;
      refuse("has shape " + shape_text(tensor.sizes), shape_text(shape) + condition,
             "Save samples of that shape, or export the model for this one.");
    };
    require(tensor.sizes.size() == shape.size(), "");
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::int64_t size = tensor.sizes[axis];
      const std::string& symbol = shape[axis].symbol;
      if (symbol.empty()) {
        require(size == shape[axis].size, "");
        continue;
      }
      if (model_.is_onnx) continue;  // Its symbols are labels, which ONNX Runtime does not enforce.
      const std::int64_t first = symbols_.emplace(symbol, size).first->second;
      require(size == first, fmt::format(", with {} = {} in every input", symbol, first));
      const auto range = model_.size_ranges.find(symbol);
      if (range == model_.size_ranges.end()) continue;
      const auto [low, high] = range->second;
      // An export assumes sizes of at least 2 but, as in PyTorch, also takes 0 and 1.
      require(low <= 2 || size >= low, fmt::format(", with {} at least {}", symbol, low));
      require(size <= high.value_or(size),
              fmt::format(", with {} at most {}", symbol, high.value_or(0)));
    }
  }

  const Model& model_;
  const std::string& name_;
  std::string input_;
  std::map<std::string, std::int64_t> symbols_;
};

}  // namespace

Sample bind_in_order(const SavedValue& saved, const Model& model) {
  std::vector<Leaf> leaves;
  saved.flatten(leaves);
  if (leaves.size() == model.graph.inputs.size()) return leaves;
  while (leaves.size() < model.input_slots.size() &&
         model.input_slots[leaves.size()].default_value) {
    leaves.push_back(model.input_slots[leaves.size()].default_value.value_or(Leaf()));
  }
  if (leaves.size() != model.input_slots.size()) {
    fail(
        "it holds {}, but {} takes {}. Save the arguments of one forward call, and after them "
        "at most their labels.",
        counted(leaves.size(), "value"), model.path, inputs_of(model));
  }
  Sample sample;
  for (std::size_t at = 0; at < leaves.size(); ++at) {
    assign(sample, model.input_slots[at], leaves[at]);
  }
  return sample;
}

Sample bind_sample(const SavedValue& saved, const Model& model) {
  // If the file has one leaf and the model has one input, the leaf's key does not matter.
  const bool is_single = saved.children.size() == 1 &&
                         saved.children[0].kind == SavedValue::Kind::Leaf &&
                         model.input_slots.size() == 1;
  if (!holds_dict(saved) || is_single) return bind_in_order(saved, model);
  const bool one_argument = model.input_slots.empty() || model.input_slots.back().position == 0;
  Sample sample;
  for (const InputSlot& slot : model.input_slots) {
    if (const SavedValue* found = find_leaf(saved, slot, one_argument)) {
      assign(sample, slot, found->leaf);
    } else if (slot.default_value) {
      assign(sample, slot, *slot.default_value);
    } else if (const SavedValue* entry = saved.child(slot.name());
               entry != nullptr && entry->kind == SavedValue::Kind::Sequence) {
      fail(
          "its entry \"{}\" is a list of tensors, or of rows that differ in length. Pad and stack "
          "them into one tensor, or save a list of dicts with one row each.",
          slot.name());
    } else if (slot.value != none) {
      fail("it has no entry \"{}\", but {} takes {}. Use those names as keys, or save a tuple.",
           slot.name(), model.path, inputs_of(model));
    }
  }
  return sample;
}

std::optional<std::string> binding_warning(const SavedValue& saved, const Model& model) {
  const bool takes_named_tuple = std::ranges::any_of(
      model.input_slots, [](const InputSlot& slot) { return !slot.index_path.empty(); });
  if (takes_named_tuple || holds_dict(saved) || !holds_named_tuple(saved)) return std::nullopt;
  return fmt::format(
      "holds a named tuple, whose field names torch.save does not keep, so its values are given in "
      "order to the {} of {}. To bind them by name, save sample._asdict().",
      inputs_of(model), model.path);
}

void check_sample(const Sample& sample, const Model& model, const std::string& name) {
  SampleCheck check(model, name);
  std::size_t at = 0;
  for (const InputSlot& slot : model.input_slots) {
    if (slot.value != none) check.check(slot, sample.at(at++));
  }
  for (const InputGuard& guard : model.guards) {
    if (guard.holds(sample)) continue;
    fail(
        "{}: breaks the guard \"{}\" of {}, with {}. The exported graph is only right where its "
        "guards hold. Leave the sample out, or export the model with an example like it.",
        name, guard.text, model.path, sample_text(sample, model));
  }
}

Sample sample_for_candidate(const Model& candidate, const Model& reference, const Sample& sample,
                            const std::string& name) {
  const std::vector<std::size_t> positions = corresponding_inputs(reference.graph, candidate.graph);
  Sample result;
  for (const InputSlot& slot : candidate.input_slots) {
    if (slot.value == none) continue;
    if (positions[result.size()] != none) {
      result.push_back(sample.at(positions[result.size()]));
    } else if (slot.default_value) {
      result.push_back(*slot.default_value);
    } else {
      break;
    }
  }
  const auto is_given = [](const Leaf& leaf) { return std::holds_alternative<StoredTensor>(leaf); };
  if (result.size() != positions.size() ||
      std::ranges::count_if(sample, is_given) != std::ranges::count_if(result, is_given)) {
    fail("{}: takes {}, but {} takes {}. Export both models with the same arguments.",
         candidate.path, inputs_of(candidate), reference.path, inputs_of(reference));
  }
  result = with_lossless_casts(std::move(result), candidate);
  check_sample(result, candidate, name);
  return result;
}

}  // namespace twinlens
