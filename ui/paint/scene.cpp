#include "ui/paint/scene.h"

namespace twinlens {

std::vector<Side> Scene::sides() const {
  return outline().is_alone() ? std::vector{Reference} : std::vector{Reference, Candidate};
}

void Scene::set_colour_mode(ColourBy colour_by) {
  colouring = std::make_shared<const Colouring>(outline(), colour_by, bands);
}

void Scene::number_notes() {
  note_numbers.clear();
  for (const auto& [key, text] : notes) {
    if (const auto block = outline().find_block(key)) note_numbers[*block] = 0;
  }
  int number = 0;
  for (auto& [block, slot] : note_numbers) slot = ++number;
}

const std::string& Scene::note_on(std::size_t block) const {
  static const std::string nothing;
  if (!note_numbers.contains(block)) return nothing;
  if (const auto own = outline().key_of(block); own && notes.contains(*own)) return notes.at(*own);
  // The note may be on a later node of the block: the shown candidate may fuse nodes that were
  // separate pairs when the note was written.
  for (const auto& [key, text] : notes) {
    if (outline().find_block(key) == block) return text;
  }
  return nothing;
}

}  // namespace twinlens
