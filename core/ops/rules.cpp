#include "core/ops/rules.h"

// toml++ asserts conditions that a bad file can break, and with NDEBUG it assumes them. With both
// turned off, it reports the mistake in the file.
#undef NDEBUG
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include "core/base/error.h"
#include "core/base/text_file.h"

namespace twinlens {
namespace {

// toml++ recurses for each part of a dotted key, with no limit of its own.
constexpr std::ptrdiff_t most_dots = 4096;

// A rule cannot give the metatypes that decide whether a node is run, or how.
bool can_be_given(Metatype metatype) {
  using enum Metatype;
  constexpr std::array reserved{Unknown, Input, Quantize, Control, Shape, Assertion};
  return std::ranges::count(reserved, metatype) == 0;
}

class RulesReader {
 public:
  explicit RulesReader(const std::string& path) : path_(path) {}

  Rules read(const toml::table& file) {
    for (const auto& [key, entry] : file) {
      if (key != "metatypes" && key != "related" && key != "fusions") {
        refuse(entry, '"' + std::string(key.str()) +
                          "\" is not part of a rules file. Use metatypes, related or fusions.");
      }
    }
    if (const toml::node* metatypes = file.get("metatypes")) read_metatypes(*metatypes);
    for (const std::vector<std::string>& names : operator_lists(file.get("related"))) {
      const OperatorInfo first = rules_.describe(names[0]);
      for (const std::string& name : names) treat_as(rules_.describe(name).canonical, first);
    }
    for (const std::vector<std::string>& names : operator_lists(file.get("fusions"))) {
      Fusion fusion;
      for (const std::string& name : names) fusion.push_back({rules_.describe(name).canonical});
      rules_.fusions.insert(rules_.fusions.begin(), std::move(fusion));
    }
    std::ranges::stable_sort(rules_.fusions, std::greater(), &Fusion::size);
    return std::move(rules_);
  }

 private:
  [[noreturn]] void refuse(const toml::node& entry, const std::string& problem) const {
    fail("{}: line {}: {}", path_, entry.source().begin.line, problem);
  }

  std::string operator_name(const toml::node& entry, std::string name) const {
    const std::size_t colons = name.find("::");
    if (colons == std::string::npos || colons == 0 || colons + 2 == name.size() ||
        name.find_first_of(". ?") != std::string::npos) {
      refuse(
          entry,
          "write an operator in quotes, with its namespace and no overload, as in \"aten::gelu\".");
    }
    return name;
  }

  void treat_as(const std::string& canonical, const OperatorInfo& to) {
    for (auto& [name, info] : rules_.operators) {
      if (info.canonical == canonical) info = to;
    }
    rules_.operators[canonical] = to;
  }

  void read_metatypes(const toml::node& section) {
    if (!section.is_table()) {
      refuse(section, "metatypes is a section. Start it with the line [metatypes].");
    }
    for (const auto& [key, entry] : *section.as_table()) {
      OperatorInfo info = describe_operator(operator_name(entry, std::string(key.str())));
      const std::optional<Metatype> metatype = metatype_named(entry.value_or(std::string()));
      if (!metatype || !can_be_given(*metatype)) {
        refuse(entry,
               "a rule cannot give that metatype. Use one such as \"linear\", "
               "\"activation\" or \"normalisation\".");
      }
      info.metatype = *metatype;
      rules_.operators[info.canonical] = info;
    }
  }

  std::vector<std::vector<std::string>> operator_lists(const toml::node* section) const {
    std::vector<std::vector<std::string>> result;
    if (section == nullptr) return result;
    if (!section->is_array_of_tables()) {
      refuse(*section, "start each such rule with a line [[related]] or [[fusions]].");
    }
    for (const toml::node& rule : *section->as_array()) {
      const toml::array* names = rule.as_table()->get_as<toml::array>("operators");
      if (names == nullptr || names->size() < 2 || rule.as_table()->size() != 1) {
        refuse(
            rule,
            R"(this rule needs one key, with two operators or more: operators = ["aten::linear", "aten::tanh"].)");
      }
      result.emplace_back();
      for (const toml::node& name : *names) {
        result.back().push_back(operator_name(name, name.value_or(std::string())));
      }
    }
    return result;
  }

  const std::string& path_;
  Rules rules_;
};

}  // namespace

OperatorInfo Rules::applied_to(OperatorInfo usual) const {
  const auto rule = operators.find(usual.canonical);
  if (rule == operators.end()) return usual;
  return {rule->second.canonical, rule->second.metatype, usual.trait, std::move(usual.fused)};
}

Rules parse_rules(std::string_view toml, const std::string& path) {
  // Rules are all ASCII, so other characters belong only in comments, and toml++ has undefined
  // behaviour for some of them.
  const std::string text = decode_text(toml, "US-ASCII", path);
  if (std::ranges::count(text, '.') > most_dots) {
    fail("{}: holds more than {} dots, which is the limit. Check that it is a rules file.", path,
         most_dots);
  }
  try {
    return RulesReader(path).read(toml::parse(text));
  } catch (const toml::parse_error& error) {
    fail("{}: line {}: {}. A rules file is TOML, with plain letters and quotes: correct that line.",
         path, error.source().begin.line, error.description());
  }
}

}  // namespace twinlens
