// What the user has selected, and what the search has found.
#pragma once

#include <QObject>
#include <QRegularExpression>

#include "ui/session/session.h"

namespace twinlens {

// The one selection that every panel shares, with its Back and Forward history. It follows the
// selected nodes into each new outline.
class Selection : public QObject {
  Q_OBJECT

 public:
  // The lists that `step` can walk: the pairs from worst to best, the places where the models
  // differ, or the matches of the search.
  enum class Stops : std::uint8_t { Worst, Changes, Matches };

  explicit Selection(Session& session);

  // All that the graphs mark: the selection, the hovered item, the trace and the search's matches.
  const Highlights& highlights() const { return highlights_; }
  // The selected block or module, if there is one.
  std::optional<Item> item() const { return highlights_.selected; }
  // The selected pair. Null if the selection is no pair.
  const Pair* pair() const;
  // The path of the selected module. Empty if the selection is no module.
  std::string module_name() const;
  // The name of the selected pair or module. Empty if the selection is neither.
  std::string pair_or_module_name() const;
  // The candidate's quantizer that a what-if on the selected block applies to, by its index. It is
  // the first there that a finding blames, or else the block's last, with activations preferred.
  std::optional<std::size_t> quantizer() const;

  // Selects the item, or nothing, without moving the graphs.
  void select(std::optional<Item> item);
  // Selects the item, opens the modules around it, and brings it into view.
  void go_to(Item item);
  // Sets the item that is under the mouse pointer.
  void hover(std::optional<Item> item);
  // Sets whether the graphs highlight what feeds the selection, and what the selection feeds.
  void set_tracing(bool tracing);

  // Goes to the next (1) or previous (-1) entry of a list, and wraps around at its ends. Returns
  // false if the list is empty.
  bool step(Stops stops, int direction);
  // Whether there is an earlier (-1) or later (1) selection to return to.
  bool can_step_history(int direction) const;
  // Goes back (-1) or forward (1) through the selections, as a browser does through pages.
  void step_history(int direction);

  // Starts a search in the background. An empty or invalid pattern clears the matches.
  void search(const QRegularExpression& pattern);
  // Whether a search is still running.
  bool is_searching() const { return jobs_.is_busy(); }

 signals:
  // The selection has changed. It is not emitted when the selection moves into a new outline.
  void selected();
  // The graphs need to paint their highlights again.
  void highlights_changed();
  // The graphs should scroll to this item.
  void wants_in_view(twinlens::Item item);
  // A search has ended, and its matches are in `highlights().found`.
  void found();

 private:
  void apply(std::optional<Item> item);
  void reveal(Item item);
  void follow_outline(const Scene& before);

  Session& session_;
  Highlights highlights_;
  std::vector<Item> history_;
  std::size_t place_ = 0;  // One past the current entry of the history.
  bool tracing_ = false;
  bool revealing_ = false;  // Scroll to the selection when the running layout ends.
  QRegularExpression pattern_;
  JobRunner jobs_;
};

}  // namespace twinlens
