#include "core/formats/pt2_metadata.h"

#include <vector>

#include "core/base/number_text.h"

namespace twinlens::pt2 {
namespace {

constexpr auto npos = std::string_view::npos;

std::string_view take_until(std::string_view& rest, std::string_view stops) {
  const std::string_view taken = rest.substr(0, rest.find_first_of(stops));
  rest.remove_prefix(taken.size());
  return taken;
}

void skip(std::string_view& rest, std::string_view characters) {
  rest.remove_prefix(std::min(rest.find_first_not_of(characters), rest.size()));
}

// Removes one sympy expression from the front of `rest`, and returns it in the notation of
// `Dim::symbol`.
std::string take_expression(std::string_view& rest, int depth) {
  std::string head(take_until(rest, "(,)"));
  if (!rest.starts_with('(') || depth > 16) return head;
  rest.remove_prefix(1);
  std::vector<std::string> parts;
  while (!rest.empty() && rest.front() != ')' && rest.front() != '(') {
    parts.push_back(take_expression(rest, depth + 1));
    skip(rest, ", ");
  }
  if (!rest.empty()) rest.remove_prefix(1);
  if (parts.empty()) return head;
  if (head == "Integer") return parts[0];
  if (head == "Symbol") {
    std::erase(parts[0], '\'');
    return parts[0];
  }
  const bool is_sum = head == "Add";
  const bool is_infix = is_sum || head == "Mul";
  const char* infix = is_sum ? "+" : "*";
  std::string text = parts[0];
  for (std::size_t at = 1; at < parts.size(); ++at) text += (is_infix ? infix : ",") + parts[at];
  if (!is_infix) return head + '(' + text + ')';
  return is_sum && depth > 0 ? '(' + text + ')' : text;
}

}  // namespace

std::string read_module_stack(std::string_view stack, Graph& graph) {
  std::string innermost;
  while (!stack.empty()) {
    // A module's name may contain commas and semicolons. The key repeats the path, with its commas,
    // and a class name has none. So an entry ends at a semicolon after an even number of commas.
    std::vector<std::size_t> commas;
    std::size_t end = 0;
    for (; end < stack.size(); ++end) {
      if (stack[end] == ',') commas.push_back(end);
      if (stack[end] == ';' && !commas.empty() && commas.size() % 2 == 0) break;
    }
    if (commas.size() < 2) break;
    const std::size_t start = commas[(commas.size() / 2) - 1] + 1;
    const std::string_view path = stack.substr(start, commas.back() - start);
    const std::string_view type = stack.substr(commas.back() + 1, end - commas.back() - 1);
    stack.remove_prefix(std::min(end + 1, stack.size()));
    if (path.empty() || path == "_empty_nn_module_stack_from_metadata_hook") continue;
    innermost = path;
    if (!graph.module_classes.contains(path)) {
      graph.module_classes.emplace(path, type.substr(type.rfind('.') + 1));
    }
  }
  return innermost;
}

SourceLine read_stack_trace(std::string_view trace) {
  constexpr std::string_view file_mark = "File \"";
  constexpr std::string_view line_mark = "\", line ";
  bool found_users = false;
  SourceLine source;
  for (std::size_t at = trace.find(file_mark); at != npos; at = trace.find(file_mark)) {
    trace.remove_prefix(at + file_mark.size());
    const std::string_view file = take_until(trace, "\"");
    if (!trace.starts_with(line_mark) || file.starts_with('<')) continue;
    trace.remove_prefix(line_mark.size());
    const std::string_view line = take_until(trace, ",\n");
    take_until(trace, "\n");
    skip(trace, "\n ");
    const bool is_users = file.find("/torch/") == npos && file.find("\\torch\\") == npos;
    if (found_users && !is_users) continue;
    found_users = is_users;
    // Keep only the file's name: reports are shared, and the folders belong to the exporting
    // machine.
    source.location = {std::string(file.substr(file.find_last_of("/\\") + 1)),
                       parse_number<std::size_t>(line)};
    source.code = trace.starts_with(file_mark) ? "" : take_until(trace, "\n");
  }
  return source;
}

void read_call(std::string_view torch_fn, Node& node) {
  node.call = take_until(torch_fn, ";");
  take_until(torch_fn, ".");
  skip(torch_fn, ".");
  node.function = take_until(torch_fn, ".");
}

std::string size_expression(std::string_view sympy) { return take_expression(sympy, 0); }

}  // namespace twinlens::pt2
