#include "core/device/dump_names.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "core/base/module_path.h"
#include "core/base/printable.h"
#include "core/ops/arguments.h"

namespace twinlens {
namespace {

// What tools add to a name without changing its meaning.
constexpr auto added_words = std::to_array<std::string_view>(
    {"raw", "bin", "dat", "npy", "native", "nhwc", "nchw", "nfc", "ncf", "out", "output", "0"});

std::vector<std::string> words_of(const std::string& name) {
  std::vector<std::string> words(1);
  for (const char letter : lower_case(name)) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
        static_cast<signed char>(letter) < 0) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

std::string joined(std::span<const std::string> words) {
  return fmt::format("{}", fmt::join(words, "_"));
}

}  // namespace

bool is_recordable(const Graph& graph, ValueId value) {
  const Node* node = graph.producer_of(value);
  const Value& own = graph.values[value];
  if (node == nullptr || !own.type || own.is_constant || graph.repeats(*node)) return false;
  // Another tensor in a view's place would not see later writes to the view's base.
  const bool is_written_view = own.is_written && written_operands(*node).empty() &&
                               std::ranges::any_of(node->arguments, &NamedArgument::is_aliased);
  return !is_written_view && (node->role == Role::Operator || node->role == Role::Quantizer ||
                              node->role == Role::Input);
}

DumpNames::DumpNames(const Graph& graph) {
  const Readers readers = find_readers(graph);
  for (ValueId id = 0; id < graph.values.size(); ++id) {
    if (!is_recordable(graph, id)) continue;
    add(graph.values[id].name, id);
    const Node& node = graph.nodes[graph.values[id].producer];
    add(node.name, id);
    // A module gives the values that leave it.
    for (std::string path = node.module; !path.empty(); path.resize(parent_module(path).size())) {
      const auto is_outside = [&](NodeId reader) {
        return !is_in_module(graph.nodes[reader].module, path);
      };
      if (readers[id].empty() || std::ranges::any_of(readers[id], is_outside)) add(path, id);
    }
  }
  for (std::size_t at = 0; at < graph.outputs.size(); ++at) {
    if (is_recordable(graph, graph.outputs[at])) {
      add(graph.output_slots[at].name, graph.outputs[at]);
    }
  }
}

void DumpNames::add(const std::string& name, ValueId value) {
  if (name.empty()) return;
  for (std::vector<ValueId>* values : {&exact_[name], &by_words_[joined(words_of(name))]}) {
    if (std::ranges::count(*values, value) == 0) values->push_back(value);
  }
}

std::vector<ValueId> DumpNames::find(const std::string& name) const {
  constexpr std::size_t most_words = 64;
  if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
  const std::vector<std::string> all = words_of(name);
  for (auto words = std::span(all).last(std::min(all.size(), most_words)); !words.empty();
       words = words.first(words.size() - 1)) {
    // After a prefix, one word alone could be anything.
    for (auto rest = words; rest.size() > 1 || rest.size() == words.size();
         rest = rest.subspan(1)) {
      if (const auto found = by_words_.find(joined(rest)); found != by_words_.end()) {
        return found->second;
      }
    }
    if (std::ranges::count(added_words, words.back()) == 0) break;
  }
  return {};
}

}  // namespace twinlens
