// Finds the blocks that a model repeats, such as a transformer's layers, and lines them up: a row
// for each repetition, and a column for each of its layers with weights.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace twinlens {

struct Outline;

// The map of a model's repeated modules. It is empty if the model repeats nothing.
struct BlockMap {
  // One repetition.
  struct Row {
    std::string name;   // Without the start that all rows share: "layer.3".
    std::size_t group;  // Of the outline.
    // By column: the outline's blocks in that cell. The last column may be "other", which takes
    // every block that has no column of its own; any other cell has at most one block.
    std::vector<std::vector<std::size_t>> cells;
  };
  // The position of a cell.
  struct Cell {
    std::size_t row = 0;
    std::size_t column = 0;
    bool operator==(const Cell&) const = default;
  };

  // The cell that holds this block of the outline, if there is one.
  std::optional<Cell> cell_of(std::size_t block) const;

  std::vector<std::string> columns;
  std::vector<Row> rows;
};

// Maps the outline's modules whose names differ only in their numbers. Of several such families, it
// takes the one with the most members among those that cover most of the model.
BlockMap block_map_of(const Outline& outline);

}  // namespace twinlens
