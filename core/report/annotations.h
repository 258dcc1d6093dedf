// What a user adds to a report: notes, and the way they were looking at it.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/report/figures.h"

namespace twinlens {

// A node by name, so that it can be found again after the models are reloaded.
struct NodeKey {
  std::size_t candidate = none;  // `none` for a node of the reference.
  std::string node;

  auto operator<=>(const NodeKey&) const = default;
};

using Notes = std::map<NodeKey, std::string>;

// The choices that decide what is drawn.
struct Presentation {
  std::size_t candidate = 0;
  bool unfold_quantizers = false;
  bool show_auxiliary = false;
  bool fold_unchanged = false;

  bool operator==(const Presentation&) const = default;
};

struct Area {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;

  double right() const { return x + width; }
  double bottom() const { return y + height; }
};

struct View {
  Presentation presentation;
  std::string colour_by;
  Bands bands;
  std::vector<std::string> expanded;  // The keys of the open modules.
  std::optional<NodeKey> selected;
  double zoom = 1;
  Area area;  // The part of the drawing that was on screen.
};

struct Annotations {
  Notes notes;
  std::optional<View> view;
};

}  // namespace twinlens
