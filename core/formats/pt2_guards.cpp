#include "core/formats/pt2_guards.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/base/error.h"
#include "core/base/number_text.h"
#include "core/formats/python_arithmetic.h"

namespace twinlens::pt2 {
namespace {

using python::undefined;

// Parsing and evaluating are recursive, so these limit the stack that they take.
constexpr int max_guard_nesting = 100;
constexpr int max_operands = 2000;

constexpr std::string_view digits = "0123456789";
constexpr std::string_view name_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

// A parsed expression. It gives NaN where Python would raise an exception.
using Expression = std::function<double(const Sample&)>;

// The argument's name, then keys, indices and attributes, as in `InputSlot::path`.
using Path = std::vector<std::string>;

// The guard uses something that is not evaluated here. The message says what.
class Unsupported : public Error {
 public:
  using Error::Error;
};

Expression constant(double value) {
  return [value](const Sample& /*sample*/) { return value; };
}

double number_of_leaf(const Leaf& leaf) {
  if (const auto* flag = std::get_if<bool>(&leaf)) return *flag ? 1 : 0;
  if (const auto* whole = std::get_if<std::int64_t>(&leaf)) return static_cast<double>(*whole);
  const auto* real = std::get_if<double>(&leaf);
  return real != nullptr ? *real : undefined;
}

// The slot that a guard's path names, or null. Guards name inputs as the tracer saw them, which is
// not always as the file's signature does.
const InputSlot* find_slot(const Path& path, const std::vector<InputSlot>& slots) {
  const auto with_path = [&](const Path& wanted) -> const InputSlot* {
    const auto found = std::ranges::find_if(slots, [&](const InputSlot& slot) {
      return slot.path == wanted || slot.index_path == wanted;
    });
    return found == slots.end() ? nullptr : &*found;
  };
  if (const InputSlot* slot = with_path(path); slot != nullptr || path.size() < 2) return slot;
  if (path[0] == "flat_args") {  // A strict export numbers the leaves of all arguments.
    const std::size_t index = parse_number<std::size_t>(path[1]).value_or(none);
    return path.size() == 2 && index < slots.size() ? &slots[index] : nullptr;
  }
  // The signature calls an entry of **kwargs by its key, and args[0] of *args "args_0".
  Path rest(path.begin() + 1, path.end());
  if (!parse_number<std::size_t>(rest[0])) return with_path(rest);
  rest[0] = path[0] + '_' + rest[0];
  return with_path(rest);
}

// Parses one guard by precedence climbing. Throws Unsupported.
class GuardParser {
 public:
  GuardParser(std::string_view code, const Model& model) : rest_(code), model_(model) {}

  Expression parse() {
    Expression whole = conditional();
    expect("");
    return whole;
  }

 private:
  [[noreturn]] void refuse_token() {
    if (peek().empty()) fail<Unsupported>("it is cut short");
    fail<Unsupported>("it uses \"{}\"", peek());
  }

  // The next name, whole number, quoted text or operator. Empty at the end.
  std::string_view peek() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \n"), rest_.size()));
    if (rest_.starts_with('\'') || rest_.starts_with('"')) {
      const std::size_t close = rest_.find(rest_[0], 1);
      return rest_.substr(0, close == std::string_view::npos ? 1 : close + 1);
    }
    const std::string_view word = rest_.substr(0, rest_.find_first_not_of(name_characters));
    if (!word.empty()) return word;
    return rest_.substr(0, python::find_operator(rest_.substr(0, 2)) != nullptr ? 2 : 1);
  }

  std::string_view take() {
    const std::string_view token = peek();
    rest_.remove_prefix(token.size());
    return token;
  }

  bool accept(std::string_view token) {
    if (peek() != token) return false;
    take();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse_token();
  }

  // "a if condition else b", or only "a".
  Expression conditional() {
    Expression chosen = binary(0);
    if (!accept("if")) return chosen;
    Expression condition = binary(0);
    expect("else");
    return [chosen = std::move(chosen), condition = std::move(condition),
            other = conditional()](const Sample& sample) {
      const double truth = condition(sample);
      if (std::isnan(truth)) return undefined;
      return truth != 0 ? chosen(sample) : other(sample);
    };
  }

  // An operand, and the operators after it that bind more tightly than `outer`.
  Expression binary(python::Precedence outer) {
    if (++nesting_ > max_guard_nesting || ++operands_ > max_operands) {
      fail<Unsupported>("it is past the limit of {} terms or {} levels", max_operands,
                        max_guard_nesting);
    }
    Expression left = unary();
    bool has_compared = false;
    for (const python::BinaryOperator* next = python::find_operator(peek());
         next != nullptr && next->precedence > outer; next = python::find_operator(peek())) {
      if (next->precedence == python::comparison_precedence && std::exchange(has_compared, true)) {
        fail<Unsupported>("it chains comparisons");
      }
      // A power groups from the right, and every other operator from the left.
      const python::Precedence inner = take() == "**" ? python::sign_precedence : next->precedence;
      left = [apply = next->apply, first = std::move(left), second = binary(inner)](
                 const Sample& sample) { return apply(first(sample), second(sample)); };
    }
    --nesting_;
    return left;
  }

  Expression unary() {
    if (accept("not")) {
      return [operand = binary(python::not_precedence)](const Sample& sample) {
        const double truth = operand(sample);
        if (std::isnan(truth)) return undefined;
        return truth == 0 ? 1.0 : 0.0;
      };
    }
    if (accept("-")) {
      return [operand = binary(python::sign_precedence)](const Sample& sample) {
        return -operand(sample);
      };
    }
    if (accept("(")) {
      Expression inner = conditional();
      expect(")");
      return inner;
    }
    if (accept("L")) return input();
    if (peek().find_first_of(digits) == 0) return number();
    if (peek().find_first_of(name_characters) != 0) refuse_token();
    return constant_or_call();
  }

  Expression number() {
    double value = 0;
    const auto [end, status] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (status != std::errc()) refuse_token();
    rest_ = {end, rest_.end()};
    return constant(value);
  }

  Expression constant_or_call() {
    std::string name(take());
    while (accept(".")) name.append(".").append(take());
    if (name == "True" || name == "False") return constant(name == "True" ? 1 : 0);
    if (name == "inf" || name == "math.inf") {
      return constant(std::numeric_limits<double>::infinity());
    }
    std::vector<Expression> arguments;
    for (bool more = accept("("); more; more = !accept(")")) {
      if (!arguments.empty()) expect(",");
      arguments.push_back(conditional());
    }
    const python::Function function = python::find_function(name, arguments.size());
    if (function == nullptr) fail<Unsupported>("it uses \"{}\"", name);
    return [function, arguments = std::move(arguments)](const Sample& sample) {
      std::vector<double> values(arguments.size());
      std::ranges::transform(arguments, values.begin(),
                             [&](const Expression& argument) { return argument(sample); });
      const bool is_defined = std::ranges::none_of(values, [](double x) { return std::isnan(x); });
      return is_defined ? function(values) : undefined;
    };
  }

  // The rest of "[0]" or "['key']", without the quotes.
  std::string subscript() {
    const std::string_view key = take();
    expect("]");
    const bool is_quoted = key.size() > 1 && (key[0] == '\'' || key[0] == '"');
    return std::string(is_quoted ? key.substr(1, key.size() - 2) : key);
  }

  // What follows "L": a number among the inputs, "['n']", or a size, "['batch'].ids.size()[0]".
  Expression input() {
    Path path;
    while (peek() == "[" || peek() == ".") {
      path.push_back(take() == "[" ? subscript() : std::string(take()));
    }
    std::size_t axis = none;
    if (!path.empty() && accept("(")) {
      if (path.back() != "size") fail<Unsupported>("it uses \"{}\"", path.back());
      path.pop_back();
      expect(")");
      expect("[");
      axis = parse_number<std::size_t>(subscript()).value_or(none);
    }
    const InputSlot* slot = path.empty() ? nullptr : find_slot(path, model_.input_slots);
    if (slot == nullptr) fail<Unsupported>("it names something that is not an input of the model");
    return read_from(*slot, axis);
  }

  // The size of the slot's tensor along `axis` or, with `none`, the slot's number.
  Expression read_from(const InputSlot& slot, std::size_t axis) const {
    const Graph& graph = model_.graph;
    const bool is_tensor = slot.value != none && graph.values[slot.value].type.has_value();
    if (is_tensor ? axis >= shape_of(graph.values[slot.value]).size() : axis != none) {
      fail<Unsupported>("it does not fit the input \"{}\"", slot.name());
    }
    if (slot.value == none) return constant(number_of_leaf(slot.fixed));
    const auto position = static_cast<std::size_t>(std::ranges::find(graph.inputs, slot.value) -
                                                   graph.inputs.begin());
    return [position, axis](const Sample& sample) {
      const auto* tensor = std::get_if<StoredTensor>(&sample.at(position));
      return tensor != nullptr ? static_cast<double>(tensor->sizes.at(axis))
                               : number_of_leaf(sample.at(position));
    };
  }

  std::string_view rest_;
  const Model& model_;
  int nesting_ = 0;
  int operands_ = 0;
};

// The guard as PyTorch's own messages show it: "x.size()[0] > 2" for "L['x'].size()[0] > 2".
std::string display_text(std::string_view code) {
  constexpr std::string_view opening = "L['";
  constexpr std::string_view closing = "']";
  std::string text;
  for (std::size_t start = code.find(opening); start != std::string_view::npos;
       start = code.find(opening)) {
    const std::size_t name = start + opening.size();
    const std::size_t end = code.find(closing, name);
    if (end == std::string_view::npos) break;
    text.append(code.substr(0, start)).append(code.substr(name, end - name));
    code.remove_prefix(end + closing.size());
  }
  return text.append(code);
}

}  // namespace

void add_guard(std::string_view code, Model& model) {
  try {
    model.guards.push_back(
        {display_text(code), [value = GuardParser(code, model).parse()](const Sample& sample) {
           return std::abs(value(sample)) > 0;  // Neither False nor undefined.
         }});
  } catch (const Unsupported& reason) {
    model.warnings.push_back(fmt::format(
        "was exported with the guard \"{:.300}\", which Twinlens cannot evaluate, since {}. A "
        "sample "
        "that breaks the guard gets wrong figures, so check that PyTorch accepts your samples.",
        display_text(code), reason.what()));
  }
}

}  // namespace twinlens::pt2
