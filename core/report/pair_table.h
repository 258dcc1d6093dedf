// The table of pairs: its columns, as the window, the terminal, CSV and HTML show them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/report/report.h"

namespace twinlens {

struct Column {
  std::string_view title;
  std::string_view help;
  std::string (*text)(const Pair&);
  // For figures only: lower is worse.
  std::optional<double> (*rank)(const Pair&) = nullptr;
};

std::span<const Column> pair_columns();
inline constexpr int sqnr_column = 3;
inline constexpr int local_column = 4;
inline constexpr int weight_column = 6;
bool has_local(const Comparison& comparison);

// For each pair of the candidate that is shown, the other candidate's pair for the same value of
// the reference, or null.
std::vector<const Pair*> same_pairs(const Report& report, std::size_t shown, std::size_t other);

// A row for each result of each pair of each candidate, in model order and at full precision.
std::string pairs_csv(const Report& report);

}  // namespace twinlens
