// What a user adds to a report: notes, and the way they were looking at it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/index.h"

namespace twinlens {

// A node by name, so that it can be found again after the models are reloaded.
struct NodeKey {
  std::size_t candidate = none;  // `none` for a node of the reference.
  std::string node;

  auto operator<=>(const NodeKey&) const = default;
};

// The user's text for each node that has a note.
using Notes = std::map<NodeKey, std::string>;

// The choices that decide what is drawn.
struct Presentation {
  std::size_t candidate = 0;
  bool unfold_quantizers = false;  // Draws quantizers as nodes, and not as marks on the wires.
  bool show_auxiliary = false;     // Draws shape arithmetic and assertions.
  bool fold_unchanged = false;     // Closes the stretches in which nothing differs.

  bool operator==(const Presentation&) const = default;
};

// What the colours of the nodes show.
enum class ColourBy : std::uint8_t {
  Metatype,
  Sqnr,
  Local,
  Drop,
  Weight,
  Cosine,
  Mse,
  MaxError,
  Dtype,
  Change,
  Headroom,
};

// The limits at which an SQNR is coloured as bad, or as doubtful, in dB.
struct Bands {
  double bad = 10;
  double doubtful = 20;

  bool operator==(const Bands&) const = default;
};

// A rectangle of the drawing.
struct Area {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;

  double right() const { return x + width; }
  double bottom() const { return y + height; }
};

// What the window showed when a report was saved.
struct View {
  Presentation presentation;
  std::optional<ColourBy> colour_by;  // Absent for the default.
  Bands bands;
  std::vector<std::string> expanded;  // The keys of the open modules.
  std::optional<NodeKey> selected;
  double zoom = 1;
  Area area;  // The part of the drawing that was on screen.
};

// Everything that a saved report holds besides its results.
struct Annotations {
  Notes notes;
  std::optional<View> view;
};

// The word for a colouring on the command line, in reports and in settings: "max-error".
std::string colour_key(ColourBy colouring);

// The colouring that `colour_key` gives this word, if there is one.
std::optional<ColourBy> colouring_named(std::string_view key);

}  // namespace twinlens
