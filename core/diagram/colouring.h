// Decides which legend entry each node, block and group belongs to.
//
// A *tone* is the key of a colour in the painter's `Theme`, such as "convolution", "int8", "added"
// or "bad". Tones keep this folder free of actual colours.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <functional>
#include "core/diagram/outline.h"
#include "core/text/figure_names.h"
#include "core/text/verdict.h"

namespace twinlens {

// One choice of what the graphs are coloured by, such as the metatype or the SQNR.
struct ColourMode {
  ColourBy key;
  std::string_view title;  // As menus and the legend show it.
  std::string_view help;   // What the colours mean, for a tooltip.
  // The measurements that a mode is based on: none, a comparison of the weights, a run on samples,
  // local SQNRs, or a simulated type.
  enum class Needs : std::uint8_t { Nothing, Weights, Run, Local, Simulation };
  Needs needs = Needs::Nothing;

  // Whether the outline's report has the measurements that this mode needs. Without them,
  // everything would get the same colour.
  bool applies_to(const Outline& outline) const;
};

// All colour modes, in menu order.
std::span<const ColourMode> colour_modes();

// How good a measured value is. `Exact` is for equal tensors, and `None` for no value at all.
enum class Grade : std::uint8_t { Bad, Doubtful, Fair, Good, Exact, None };

// Grades a measurement's SQNR against the limits in `bands`. A null measurement gets `None`.
Grade sqnr_grade(const Measurement* measurement, const Bands& bands);
// The tone of the measurement's `sqnr_grade`.
std::string_view sqnr_tone(const Measurement* measurement, const Bands& bands);

// The tone of a verdict.
std::string_view health_tone(Health health);

// Grades and spells one figure of single blocks, without a pass over the whole outline.
class BlockFigures {
 public:
  // One block's figure.
  struct Figure {
    std::size_t block = none;
    std::string_view tone;
    std::string brief;  // At most four letters, for a cell of the map: "18".
    std::string text;   // "17.7 dB"
  };

  // Takes the figure that `chosen` colours by. For a mode that shows no figure, it takes the most
  // telling one that was measured: the local SQNR, the SQNR, or else the change.
  BlockFigures(const Outline& outline, ColourBy chosen, const Bands& bands);

  // The mode whose figure is in use.
  const ColourMode& mode() const { return *mode_; }
  // The figure of the worst of these blocks, of which there must be at least one.
  Figure worst_of(std::span<const std::size_t> blocks) const { return worst_of_(blocks); }

 private:
  const ColourMode* mode_;
  std::function<Figure(std::span<const std::size_t>)> worst_of_;
};

// The legend of one outline in one colour mode, and the tone of everything in the outline.
class Colouring {
 public:
  // One colour of the legend.
  struct LegendEntry {
    std::string label;  // The text beside the swatch.
    std::string tone;
    bool is_used = false;  // Whether the legend lists the entry.
    // True for the metatype of quantizer nodes, which the legend may show as a diamond instead.
    bool is_quantizer = false;
  };

  // Colours the outline by the mode with this key.
  Colouring(const Outline& outline, ColourBy mode_key, const Bands& bands);

  // The mode in use, which is an element of `colour_modes()`.
  const ColourMode& mode() const { return *mode_; }
  // All entries, including the unused ones.
  const std::vector<LegendEntry>& legend() const { return legend_; }
  // True if each node has its own tone (by metatype or data type), and `node_tone` applies. False
  // if whole items have tones (by a measurement or a change), and `item_tone` applies.
  bool colours_nodes() const { return block_entries_.empty(); }
  // The tone of a model's node. Requires `colours_nodes()`.
  const std::string& node_tone(Side side, std::size_t node) const {
    return legend_[node_entries_[side][node]].tone;
  }
  // The tone of a block, or of a group's worst block. Requires `!colours_nodes()`.
  const std::string& item_tone(Item item) const {
    return legend_[(item.is_group ? group_entries_ : block_entries_)[item.index]].tone;
  }

  // One colour's part of a group.
  struct Share {
    std::string_view tone;
    double share = 0;  // From 0 to 1.
  };
  // The mix of colours in one model's side of a group, in the legend's order. Where nodes are
  // coloured, quantizers and operators that only move data count only if there is nothing else.
  std::vector<Share> mix(Side side, std::size_t group) const;
  // The one tone that stands for the item best: a block's main operator's, or the most frequent in
  // a group. Where items are coloured, it is `item_tone`.
  std::string_view main_tone(const Outline& outline, Side side, Item item) const;

 private:
  void count_mixes(const Outline& outline);
  void colour_nodes(const Outline& outline, bool by_dtype);
  void colour_blocks(const Outline& outline, const Bands& bands);

  const ColourMode* mode_;
  std::vector<LegendEntry> legend_;  // Where items are coloured, the worst entry comes first.
  // These three hold indices into `legend_`.
  Sides<std::vector<std::size_t>> node_entries_;
  std::vector<std::size_t> block_entries_;
  std::vector<std::size_t> group_entries_;
  // For each group and then each legend entry, how much of that colour the group holds.
  Sides<std::vector<float>> mixes_;
};

}  // namespace twinlens
