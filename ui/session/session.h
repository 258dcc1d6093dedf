// What the window shows, and every way to change that. Each panel reads it and follows its signals.
#pragma once

#include <QObject>

#include "ui/paint/scene.h"
#include "ui/session/job_lane.h"

namespace twinlens {

// A report's first scene: as it was saved, or else opened to a level that reads well.
// Throws Error or Cancelled.
Scene first_scene(std::shared_ptr<const Report> report, const Annotations& annotations,
                  const Progress& progress);

class Session : public QObject {
  Q_OBJECT

 public:
  explicit Session(QObject* parent = nullptr);

  const Scene& scene() const { return scene_; }
  // What was last asked for, which the scene may not show yet.
  const Presentation& presentation() const { return presentation_; }
  const std::shared_ptr<const Report>& report() const { return report_; }
  JobLane& layout_lane() { return lane_; }

  // Other models, with their own notes.
  void replace(Scene scene, const std::optional<View>& view);
  // The same models, run or read again: notes, open modules and the place are kept.
  void update(std::shared_ptr<const Report> report);

  void present(const Presentation& presentation);
  void set_open(std::size_t group, bool open);
  void set_all_open(bool open);
  // Opens the modules around the item. Returns whether that needs a new drawing.
  bool uncover(Item item);
  void cancel_layout();

  void colour_by(std::string_view key);
  void set_bands(const Bands& bands);
  void set_dark(bool dark);

  // An empty text removes the note.
  void set_note(std::size_t block, const std::string& text);
  void add_notes(Notes notes);
  // Notes, or manual pairs.
  bool has_unsaved_notes() const;
  // Those, or a diagnosis.
  bool has_unsaved_work() const;
  void mark_saved(Notes notes, const Report& report);

 signals:
  // These come in this order, after the scene has changed. A new outline brings all four, and a
  // module that opens or closes only the second and the last.
  void outline_changed(const twinlens::Scene& before);
  // `anchor`, an item of the scene before, is what the user opened or closed.
  void drawing_changed(const twinlens::Scene& before, std::optional<twinlens::Item> anchor);
  void looks_changed();
  void redrawn();

  // After the four above, for other models; `before` was then empty.
  void replaced(const std::optional<twinlens::View>& view);
  void notes_changed();

 private:
  void redraw(std::optional<Item> anchor = {});
  void adopt(const Scene& drawn, std::optional<Item> anchor);
  void forget_wishes();

  Scene scene_;
  std::string colour_by_;
  Notes saved_notes_;
  std::vector<Pairing> saved_pairings_;
  std::string saved_diagnosis_;

  // What the layout lane is working towards. The expansion is of the scene's outline.
  std::shared_ptr<const Report> report_;
  Presentation presentation_;
  Expansion expansion_;
  JobLane lane_;
};

}  // namespace twinlens
