#include "core/samples/records.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/printable.h"
#include "core/formats/number_lists.h"
#include "core/samples/rows.h"
#include "core/samples/sample_binding.h"

namespace twinlens {
namespace {

using Kind = SavedValue::Kind;

bool is_container(const SavedValue& saved) {
  return saved.kind == Kind::Sequence || saved.kind == Kind::Dict;
}

// A dict without its labels and its texts. If one tensor is left, its key no longer matters.
SavedValue without_extras(SavedValue saved) {
  if (saved.kind != Kind::Dict) return saved;
  std::erase_if(saved.children, [](const SavedValue& child) {
    return is_label_name(child.key) || !std::holds_alternative<StoredTensor>(child.leaf);
  });
  return saved;
}

// (args, kwargs) as one dict, with the keys that numpy.savez gives positional arguments.
std::optional<SavedValue> merged_call(const SavedValue& saved) {
  if (saved.kind != Kind::Sequence || saved.children.size() != 2 ||
      saved.children[0].kind != Kind::Sequence || saved.children[1].kind != Kind::Dict) {
    return std::nullopt;
  }
  SavedValue merged = saved.children[1];
  for (const SavedValue& argument : saved.children[0].children) {
    merged.children.emplace_back(argument).key = "arr_" + argument.key;
  }
  return merged;
}

class RecordFinder {
 public:
  explicit RecordFinder(const Model& model) : model_(model) {}

  Records find(const SavedValue& saved, bool is_only_file) {
    if (const auto warning = binding_warning(saved, model_)) result_.warnings.push_back(*warning);
    if (add_call(saved)) return std::move(result_);
    const SavedValue list = with_lists_as_tensors(saved);
    const bool has_items = list.kind == Kind::Sequence && !list.children.empty();
    const bool has_calls = has_items && std::ranges::all_of(list.children, is_container);
    const bool has_batches = has_items && holds_alike_tensors(list);
    if (has_batches && list.children.size() == 2 && !list.is_tuple) {
      result_.warnings.push_back(fmt::format(
          "holds a list of two tensors that could both be inputs, and is read as {}. Save (input, "
          "label) as a tuple, and two batches as two files.",
          is_only_file ? "two batches" : "an input and its label"));
    }
    const bool is_list = has_calls || (has_batches && is_only_file && !list.is_tuple);
    if (!is_list && add_labelled_call(list)) return std::move(result_);
    if (has_calls || has_batches) {
      add_items(list);
    } else {
      add(bind_sample(list, model_), nullptr);  // This throws the cause, or leaves it to the check.
    }
    return std::move(result_);
  }

 private:
  void add_items(const SavedValue& list) {
    for (const SavedValue& item : list.children) {
      try {
        if (!add_call(item) && !add_labelled_call(item)) add(bind_sample(item, model_), nullptr);
      } catch (const Error& error) {
        fail("item {} of its list: {}", item.key, error.what());
      }
    }
  }

  // The model's inputs, if the value has a tensor for each input that takes one.
  std::optional<Sample> bound(const SavedValue& saved) const {
    try {
      Sample sample = bind_sample(saved, model_);
      for (std::size_t at = 0; at < sample.size(); ++at) {
        const bool is_given = !std::holds_alternative<std::monostate>(sample[at]);
        if (is_given && model_.graph.values[model_.graph.inputs[at]].type &&
            !std::holds_alternative<StoredTensor>(sample[at])) {
          return std::nullopt;
        }
      }
      return sample;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  // The same, also where Python's lists stand for tensors. A list is tried as it is first, since a
  // model may take one.
  std::optional<Sample> bound_with_lists(const SavedValue& saved) const {
    if (std::optional<Sample> sample = bound(saved)) return sample;
    const SavedValue plain = with_lists_as_tensors(saved);
    if (std::optional<Sample> sample = bound(plain)) return sample;
    if (saved.kind == Kind::Dict) return bound(without_extras(plain));
    const std::optional<StoredTensor> whole = saved.is_tuple ? std::nullopt : as_tensor(saved);
    return whole && is_container(saved) ? bound({.leaf = *whole}) : std::nullopt;
  }

  // Adds a value that holds the arguments, with any labels under a key.
  bool add_call(const SavedValue& saved) {
    if (std::optional<Sample> sample = bound_with_lists(saved)) {
      const auto labels = std::ranges::find_if(saved.children, is_label_name, &SavedValue::key);
      add(std::move(*sample), labels == saved.children.end() ? nullptr : &*labels);
      return true;
    }
    const std::optional<SavedValue> merged = merged_call(saved);
    return merged && add_call(*merged);
  }

  // Adds a sequence whose last item is the labels.
  bool add_labelled_call(const SavedValue& saved) {
    if (saved.kind != Kind::Sequence || saved.children.size() < 2) return false;
    SavedValue arguments = saved;
    arguments.children.pop_back();
    std::optional<Sample> sample = bound_with_lists(arguments);
    if (!sample && saved.children.size() == 2) sample = bound_with_lists(saved.children[0]);
    if (!sample) return false;
    add(std::move(*sample), &saved.children.back(), true);
    return true;
  }

  // Whether each item is a tensor that could be the model's only input, as the first one is.
  bool holds_alike_tensors(const SavedValue& list) const {
    const auto* first = std::get_if<StoredTensor>(&list.children[0].leaf);
    if (first == nullptr || model_.graph.inputs.size() != 1) return false;
    const Shape& declared = shape_of(model_.graph.values[model_.graph.inputs[0]]);
    const std::size_t rank = first->sizes.size();
    return std::ranges::all_of(list.children, [&](const SavedValue& item) {
      const auto* tensor = std::get_if<StoredTensor>(&item.leaf);
      bool is_alike =
          tensor != nullptr && tensor->dtype == first->dtype && tensor->sizes.size() == rank;
      for (std::size_t back = 1; is_alike && back <= rank; ++back) {
        const bool may_vary = back < declared.size()
                                  ? !declared[declared.size() - back].is_fixed()
                                  : back == std::max(rank, declared.size()) || !declared.empty();
        is_alike = may_vary || tensor->sizes[rank - back] == first->sizes[rank - back];
      }
      return is_alike;
    });
  }

  void add(Sample inputs, const SavedValue* labels, bool must_fit = false) {
    Record& record = result_.items.emplace_back(std::move(inputs));
    bool lacks_batch_axis = false;
    if (ranks_differ_by(record.inputs, model_.graph, -1)) {
      Sample batched = transform_tensors(record.inputs, with_batch_axis);
      lacks_batch_axis = has_rows_for(batched, model_.graph);
      if (lacks_batch_axis) record.inputs = std::move(batched);
    }
    record.is_stack = rows_of(record.inputs) > 0 && ranks_differ_by(record.inputs, model_.graph, 1);
    if (labels == nullptr) return;
    std::optional<StoredTensor> tensor = as_tensor(*labels);
    if (!tensor || !tensor->sparse_parts.empty()) {
      warn("its labels are not numbers, so no metric uses them. Save each as its class's number.");
      return;
    }
    const std::int64_t rows = count_examples(record.inputs);
    if (lacks_batch_axis || tensor->sizes.empty() || (rows == 1 && tensor->sizes[0] != 1)) {
      tensor = with_batch_axis(*tensor);
    }
    if (record.is_stack && tensor->sizes.size() == 1) tensor = with_row_axis(*tensor);
    if (tensor->sizes[0] == rows) {
      record.labels = tensor;
      return;
    }
    const std::string problem = fmt::format(
        "it has {} for {}", counted(static_cast<std::size_t>(tensor->sizes[0]), "label"),
        counted(static_cast<std::size_t>(rows), "row"));
    if (must_fit) fail("{}. Save one label for each row.", problem);
    warn(problem + ", so no metric uses them. Save one label for each row.");
  }

  // Labels for a stack of batches of one row each.
  static StoredTensor with_row_axis(StoredTensor tensor) {
    tensor.sizes.push_back(1);
    tensor.strides.push_back(0);
    return tensor;
  }

  void warn(std::string warning) {
    if (result_.warnings.empty()) result_.warnings.push_back(std::move(warning));
  }

  const Model& model_;
  Records result_;
};

}  // namespace

bool is_label_name(std::string_view name) { return name == "label" || name == "labels"; }

Records find_records(const SavedValue& saved, const Model& model, bool is_only_file) {
  return RecordFinder(model).find(saved, is_only_file);
}

}  // namespace twinlens
