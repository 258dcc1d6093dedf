#include "ui/session/session.h"

#include <algorithm>
#include <utility>
#include "ui/session/earlier_results.h"

namespace twinlens {
namespace {

constexpr std::size_t first_scene_items = 60;
// Room for two cards side by side in their modules, which is still readable in a laptop's pane.
constexpr double first_scene_width = 580;

ColourBy usable_mode(ColourBy key, const Outline& outline) {
  const auto modes = colour_modes();
  const auto mode = std::ranges::find(modes, key, &ColourMode::key);
  return mode->applies_to(outline) ? key : ColourBy::Metatype;
}

// Colouring a large model is slow, so it is skipped if the scene has these colours already.
void recolour(Scene& scene, ColourBy key, const Bands& bands) {
  key = usable_mode(key, scene.outline());
  if (scene.colouring && scene.colouring->mode().key == key && scene.bands == bands) return;
  scene.bands = bands;
  scene.set_colour_mode(key);
}

}  // namespace

Scene first_scene(std::shared_ptr<const Report> report, const Annotations& annotations,
                  const Progress& progress) {
  progress.report("Laying out the graphs");
  const View view = annotations.view.value_or(View());
  const Diagram diagram = Diagram::of(std::move(report), view.presentation);
  Scene scene{
      .diagram = annotations.view
                     ? diagram.drawn(expansion_from_keys(*diagram.outline, view.expanded), progress)
                     : diagram.drawn_within(first_scene_items, first_scene_width, progress),
      .bands = view.bands,
      .notes = annotations.notes};
  scene.set_colour_mode(view.colour_by.value_or(ColourBy::Metatype));
  scene.number_notes();
  return scene;
}

Session::Session(QObject* parent) : QObject(parent), jobs_(this) {
  connect(&jobs_, &JobRunner::failed, this, &Session::reset_requests);
}

// Drops the requested changes that the scene does not show.
void Session::reset_requests() {
  if (scene_.is_empty()) return;
  report_ = scene_.outline().report;
  presentation_ = scene_.outline().presentation;
  expansion_ = scene_.diagram.expansion;
}

void Session::replace(Scene scene, const std::optional<View>& view) {
  jobs_.cancel();
  scene.dark = scene_.dark;
  if (view) colour_by_ = view->colour_by.value_or(ColourBy::Metatype);
  const Bands bands = view ? scene.bands : scene_.bands;
  recolour(scene, colour_by_, bands);
  Scene before = std::exchange(scene_, std::move(scene));
  saved_notes_ = scene_.notes;
  saved_pairings_ = scene_.outline().report->pairings;
  saved_diagnosis_ = diagnosis_fingerprint(*scene_.outline().report);
  reset_requests();
  emit outline_changed({});
  emit drawing_changed({}, {});
  emit looks_changed();
  emit redrawn();
  emit replaced(view);
  emit notes_changed();
  free_in_background(std::move(before));
}

void Session::update(std::shared_ptr<const Report> report) {
  report_ = std::move(report);
  redraw();
}

void Session::present(const Presentation& presentation) {
  if (scene_.is_empty() || presentation == presentation_) return;
  presentation_ = presentation;
  redraw();
}

void Session::set_open(std::size_t group, bool open) {
  if (group == 0 || expansion_.at(group) == open) return;
  expansion_[group] = open;
  redraw(Item{true, group});
}

void Session::set_all_open(bool open) {
  if (scene_.is_empty()) return;
  expansion_.assign(expansion_.size(), open);
  expansion_[0] = true;
  redraw();
}

bool Session::open_modules_around(Item item) {
  const Outline& outline = scene_.outline();
  bool changes = false;
  for (std::size_t group = outline.item_info(item).parent; group != none;
       group = outline.groups[group].parent) {
    changes |= !expansion_[group] || !scene_.diagram.expansion[group];
    expansion_[group] = true;
  }
  if (changes) redraw();
  return changes;
}

void Session::cancel_layout() {
  if (!jobs_.is_busy()) return;
  jobs_.cancel();
  // The report of a finished run must not be lost, so it is laid out again on its own.
  std::shared_ptr<const Report> report = report_;
  reset_requests();
  if (report != report_) update(std::move(report));
  emit looks_changed();
  emit redrawn();
}

void Session::redraw(std::optional<Item> anchor) {
  jobs_.start([this, anchor, shown = scene_.diagram, report = report_, presentation = presentation_,
               expansion = expansion_, key = colour_by_,
               bands = scene_.bands](const Progress& progress) -> JobRunner::Completion {
    progress.report("Laying out the graphs");
    Scene drawn;
    if (report == shown.outline->report && presentation == shown.outline->presentation) {
      drawn.diagram = shown.drawn(expansion, progress);
    } else {
      const Diagram diagram = Diagram::of(report, presentation);
      drawn.diagram = diagram.drawn(
          expansion_from_keys(*diagram.outline, open_keys(*shown.outline, expansion)), progress);
      recolour(drawn, key, bands);
    }
    return [this, drawn, anchor] { show_drawn(drawn, anchor); };
  });
}

void Session::show_drawn(const Scene& drawn, std::optional<Item> anchor) {
  Scene before = scene_;
  scene_.diagram = drawn.diagram;
  reset_requests();
  const bool is_new = scene_.diagram.outline != before.diagram.outline;
  if (is_new) {
    scene_.colouring = drawn.colouring;
    scene_.bands = drawn.bands;
    recolour(scene_, colour_by_, before.bands);
    scene_.number_notes();
    emit outline_changed(before);
  }
  emit drawing_changed(before, anchor);
  if (is_new) emit looks_changed();
  emit redrawn();
  free_in_background(std::move(before));
}

void Session::colour_by(ColourBy key) {
  colour_by_ = key;
  if (!scene_.is_empty()) recolour(scene_, colour_by_, scene_.bands);
  emit looks_changed();
}

void Session::set_bands(const Bands& bands) {
  if (!scene_.is_empty()) recolour(scene_, colour_by_, bands);
  scene_.bands = bands;
  emit looks_changed();
}

void Session::set_dark(bool dark) {
  scene_.dark = dark;
  emit looks_changed();
}

void Session::set_note(std::size_t block, const std::string& text) {
  const Outline& outline = scene_.outline();
  const std::optional<NodeKey> key = outline.key_of(block);
  if (!key || scene_.note_on(block) == text) return;
  if (scene_.notes.erase(*key) == 0) {
    // The note that was shown here belongs to another node of the pair.
    const auto shown = std::ranges::find_if(
        scene_.notes, [&](const auto& note) { return outline.find_block(note.first) == block; });
    if (shown != scene_.notes.end()) scene_.notes.erase(shown);
  }
  if (!text.empty()) scene_.notes[*key] = text;
  scene_.number_notes();
  emit notes_changed();
}

void Session::add_notes(Notes notes) {
  notes.merge(scene_.notes);
  scene_.notes = std::move(notes);
  scene_.number_notes();
  emit notes_changed();
}

bool Session::has_unsaved_edits() const {
  return scene_.notes != saved_notes_ || (report_ && report_->pairings != saved_pairings_);
}

bool Session::has_unsaved_work() const {
  const Hash diagnosis = report_ ? diagnosis_fingerprint(*report_) : Hash();
  return has_unsaved_edits() || (diagnosis != Hash() && diagnosis != saved_diagnosis_);
}

void Session::mark_saved(Notes notes, const Report& report) {
  saved_notes_ = std::move(notes);
  saved_pairings_ = report.pairings;
  saved_diagnosis_ = diagnosis_fingerprint(report);
  emit notes_changed();
}

}  // namespace twinlens
