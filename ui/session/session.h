// What the window shows. Each panel reads the session, and follows its signals.
#pragma once

#include <QObject>

#include "ui/paint/scene.h"
#include "ui/session/job_runner.h"

namespace twinlens {

// Lays out a report that has just been opened: with the saved view if there is one, or else with as
// many modules open as stay readable. Throws Error or Cancelled.
Scene first_scene(std::shared_ptr<const Report> report, const Annotations& annotations,
                  const Progress& progress);

// Holds the scene on screen: the report, its layout, its colours and the user's notes. A change
// that needs a new layout is made in the background, and the old scene stays until it is done.
class Session : public QObject {
  Q_OBJECT

 public:
  explicit Session(QObject* parent = nullptr);

  // The scene on screen. It is empty until models are opened.
  const Scene& scene() const { return scene_; }
  // The presentation that was last requested. During a layout, the scene still has the old one.
  const Presentation& presentation() const { return presentation_; }
  // The candidate that the scene shows, which the selection and the commands refer to.
  std::size_t shown_candidate() const { return scene_.outline().presentation.candidate; }
  // The newest report, or null. During a layout, the scene still has the old one.
  const std::shared_ptr<const Report>& report() const { return report_; }
  // The runner of the background layouts.
  const JobRunner& layout_jobs() const { return jobs_; }

  // Shows other models, with their own notes. `view` is set if they come from a saved report.
  void replace(Scene scene, const std::optional<View>& view);
  // Shows a new report on the same models. The notes and the open modules are kept.
  void update(std::shared_ptr<const Report> report);

  // Chooses the candidate to show, and what is folded or hidden in the graphs.
  void present(const Presentation& presentation);
  // Opens or closes one module, given by its index among the outline's groups.
  void set_open(std::size_t group, bool open);
  // Opens or closes every module.
  void set_all_open(bool open);
  // Opens the modules that contain the item. Returns whether that started a layout.
  bool open_modules_around(Item item);
  // Drops the changes that are waiting for a layout, except a new report.
  void cancel_layout();

  // Colours the graphs by the `ColourMode` with this key, as soon as the report has its figures.
  void colour_by(ColourBy key);
  // Sets the limits below which an SQNR is coloured as doubtful or bad.
  void set_bands(const Bands& bands);
  // Switches between the light and the dark theme.
  void set_dark(bool dark);

  // Sets the user's note on a block of the outline. An empty text removes the note.
  void set_note(std::size_t block, const std::string& text);
  // Adds notes, each in place of any note on the same node.
  void add_notes(Notes notes);
  // Whether the notes or the manual pairs differ from those that were last saved or opened.
  bool has_unsaved_edits() const;
  // Whether there are unsaved edits, or an unsaved diagnosis.
  bool has_unsaved_work() const;
  // Records that these notes and this report have been written to a file.
  void mark_saved(Notes notes, const Report& report);

 signals:
  // The next four are emitted in this order, after the scene has changed. A new outline emits all
  // four. Opening or closing a module emits only `drawing_changed` and `redrawn`.

  // The report or the presentation is new, so the items of the scene `before` are no longer valid.
  void outline_changed(const twinlens::Scene& before);
  // The layout is new. `anchor` is the module of `before` that the user opened or closed, if any.
  void drawing_changed(const twinlens::Scene& before, std::optional<twinlens::Item> anchor);
  // The figures, the colours or the theme have changed. It is also emitted for an empty scene.
  void looks_changed();
  // Every listener to the three signals above has been told.
  void redrawn();

  // Other models have been opened. It follows the four signals above, whose `before` was empty.
  void replaced(const std::optional<twinlens::View>& view);
  // The notes have changed, or have been saved.
  void notes_changed();

 private:
  void redraw(std::optional<Item> anchor = {});
  void show_drawn(const Scene& drawn, std::optional<Item> anchor);
  void reset_requests();

  Scene scene_;
  ColourBy colour_by_ = ColourBy::Metatype;
  Notes saved_notes_;
  std::vector<Pairing> saved_pairings_;
  Hash saved_diagnosis_;

  // What was requested, and is being laid out. The expansion refers to the scene's outline.
  std::shared_ptr<const Report> report_;
  Presentation presentation_;
  Expansion expansion_;
  JobRunner jobs_;
};

}  // namespace twinlens
