// Says in words what differs between two models.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/results/report.h"

namespace twinlens {

// The status as one word: "quantized".
std::string_view status_name(DiffStatus status);

// One of a pair's differences in a few words: "dilation 1 → 2". Reports write the arrow as "->".
std::string difference_text(const Difference& difference, const Pair& pair,
                            const Sides<const ModelInfo*>& models, std::string_view arrow = "→");

// The few short lines on a pair's card that say what was edited. They leave out what the card's
// rows show anyway, such as a new quantizer or a folded batch norm.
std::vector<std::string> change_lines(const Pair& pair, const Sides<const ModelInfo*>& models);

// One line of a diff.
struct DiffLine {
  DiffStatus status;
  std::string name;
  std::string text;
  Side side;         // The model that `node` is in.
  std::size_t node;  // `none` for a line about an output or about the state.
};

// A line for each pair that differs, each unmatched node and each rewired output, in the order in
// which the models run.
std::vector<DiffLine> diff_lines(const ModelInfo& reference, const Structure& structure);

// "where the candidate has gelu in place of relu", if unmatched operators feed this pair; otherwise
// empty. A difference that first shows at the pair then comes from them.
std::string replaced_text(const ModelInfo& reference, const Structure& structure, std::size_t pair);

}  // namespace twinlens
