#include "tests/core/text_parser.h"

#include <fmt/format.h>
#include <magic_enum/magic_enum.hpp>

#include <cctype>
#include <unordered_map>

#include "core/base/error.h"
#include "core/base/number_text.h"

namespace twinlens {
namespace {

// A recursive-descent parser for the text form described in text.h.
class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Graph parse() {
    while (skip_space(), !rest_.empty()) {
      if (rest_.front() == '%' || rest_.front() == '=') {
        node();
      } else {
        statement(word());
      }
    }
    return std::move(graph_);
  }

 private:
  void skip_space() {
    while (!rest_.empty() && std::isspace(static_cast<unsigned char>(rest_.front())) != 0) {
      rest_.remove_prefix(1);
    }
  }

  bool take(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail("graph text: expected {} before \"{}\"", token, rest_.substr(0, 30));
  }

  std::string until(std::string_view stops) {
    const std::string text(rest_.substr(0, rest_.find_first_of(stops)));
    rest_.remove_prefix(text.size());
    return text;
  }

  std::string word() {
    skip_space();
    std::string text = until(" \n,:=()[]");
    if (text.empty()) fail("graph text: expected a word before \"{}\"", rest_.substr(0, 30));
    return text;
  }

  template <typename ReadItem>
  void list_until(std::string_view end, ReadItem read_item) {
    for (bool first = true; !take(end); first = false) {
      if (!first) expect(",");
      read_item();
    }
  }

  // Parses "%name" or "%name: dtype[sizes]".
  Value declared() {
    expect("%");
    Value value{.name = word()};
    if (take(":")) {
      TensorType type{.dtype = dtype_named(word())};
      expect("[");
      list_until("]", [&] {
        const std::string dim = word();
        const auto size = parse_number<std::int64_t>(dim);
        type.shape.push_back(size ? Dim{*size} : Dim{0, dim});
      });
      value.type = std::move(type);
    }
    return value;
  }

  // Makes the value available by name to later lines.
  ValueId define(ValueId id) {
    const std::string& name = graph_.values[id].name;
    if (!ids_.emplace(name, id).second) fail("graph text: %{} is defined twice", name);
    return id;
  }

  Argument argument() {
    if (take("%")) {
      const std::string name = word();
      if (!ids_.contains(name)) fail("graph text: %{} is not defined", name);
      return {ValueRef{ids_[name]}};
    }
    if (take("[")) {
      Argument::List list;
      list_until("]", [&] { list.push_back(argument()); });
      return {std::move(list)};
    }
    if (take("\"")) {
      std::string text = until("\"");
      expect("\"");
      return {std::move(text)};
    }
    const std::string text = word();
    if (text == "None") return {};
    if (text == "True" || text == "False") return {text == "True"};
    if (const auto whole = parse_number<std::int64_t>(text)) return {*whole};
    if (const auto real = parse_number<double>(text)) return {*real};
    if (dtype_named(text) != DType::Unknown) return {dtype_named(text)};
    return {Option{text}};
  }

  void statement(const std::string& keyword) {
    if (keyword == "output") {
      std::vector<ValueId> outputs;
      argument().collect_values(outputs);
      for (const ValueId output : outputs) graph_.add_output(output);
      return;
    }
    for (const ValueKind kind : magic_enum::enum_values<ValueKind>()) {
      if (keyword != declaration_keyword(kind)) continue;
      Value value = declared();
      value.kind = kind;
      if (value.is_stored()) value.stored_name = value.name;
      define(value.is_stored() ? graph_.add_value(value) : graph_.add_input(value));
      return;
    }
    fail("graph text: a line cannot start with \"{}\"", keyword);
  }

  void node() {
    Node result;
    list_until("=", [&] { result.results.push_back(graph_.add_value(declared())); });
    skip_space();
    result.op = until(".(");
    if (take(".")) result.overload = until("(");
    expect("(");
    list_until(")", [&] {
      std::string name = word();
      expect("=");
      result.arguments.push_back({std::move(name), argument()});
    });
    if (take("@")) result.module = until("\n");
    for (const ValueId id : result.results) define(id);
    result.name = result.results.empty() ? fmt::format("node_{}", graph_.nodes.size())
                                         : graph_.values[result.results[0]].name;
    graph_.add_node(std::move(result));
  }

  std::string_view rest_;
  Graph graph_;
  std::unordered_map<std::string, ValueId> ids_;
};

}  // namespace

Graph parse_graph(std::string_view text) { return Parser(text).parse(); }

}  // namespace twinlens
