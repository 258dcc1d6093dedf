// The one selection that drives every panel, with its history, and the search's finds.
#pragma once

#include <QObject>
#include <QRegularExpression>

#include "ui/session/session.h"

namespace twinlens {

class Selection : public QObject {
  Q_OBJECT

 public:
  enum class Stops : std::uint8_t { Worst, Changes, Finds };

  explicit Selection(Session& session);

  const Highlights& highlights() const { return highlights_; }
  std::optional<Item> item() const { return highlights_.selected; }

  void select(std::optional<Item> item);
  // Also opens the modules around it, and brings it into view.
  void go_to(Item item);
  void hover(std::optional<Item> item);
  void set_tracing(bool tracing);

  // By 1 or -1. `step` wraps round, and returns false where there is no such stop.
  bool step(Stops stops, int direction);
  bool can_travel(int direction) const;
  void travel(int direction);

  // An empty pattern ends the search.
  void search(const QRegularExpression& pattern);
  bool is_searching() const { return lane_.is_busy(); }

 signals:
  void selected();
  void highlights_changed();
  void wants_in_view(twinlens::Item item);
  void found();

 private:
  void apply(std::optional<Item> item);
  void reveal(Item item);
  void follow_outline(const Scene& before);

  Session& session_;
  Highlights highlights_;
  std::vector<Item> history_;
  std::size_t place_ = 0;  // One past the current entry.
  bool tracing_ = false;
  bool revealing_ = false;
  QRegularExpression pattern_;
  JobLane lane_;
};

}  // namespace twinlens
