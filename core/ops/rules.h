// What a user's rules file adds to the registry. docs/diffing.md describes the file.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>
#include "core/ops/registry.h"

namespace twinlens {

// The registry and the fusions, as a rules file has changed them. The default has no changes.
struct Rules {
  // What the file says about operators, by their canonical names in the registry.
  std::map<std::string, OperatorInfo, std::less<>> operators;
  std::vector<Fusion> fusions = built_in_fusions();  // The longest first.

  // As `describe_operator`, with these rules applied.
  OperatorInfo describe(std::string_view op) const { return applied_to(describe_operator(op)); }
  OperatorInfo applied_to(OperatorInfo usual) const;
};

// Reads the bytes of a rules file. Throws an Error that names `path` and the line at fault.
Rules parse_rules(std::string_view toml, const std::string& path);

}  // namespace twinlens
