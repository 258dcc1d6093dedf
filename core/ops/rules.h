// What a user's rules file adds to the registry. docs/diffing.md describes the file.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>
#include "core/ops/registry.h"

namespace twinlens {

struct Rules {
  std::map<std::string, OperatorInfo, std::less<>> operators;
  std::vector<Fusion> fusions = built_in_fusions();  // Longest first.

  OperatorInfo describe(std::string_view op) const;
};

// Throws Error, naming `path` and the line.
Rules parse_rules(std::string_view toml, const std::string& path);

}  // namespace twinlens
