// Builds the inspector's pages. Whatever is passed as std::string is escaped here.
#pragma once

#include <QStringList>

#include "ui/paint/scene.h"

namespace twinlens {

class RichText {
 public:
  explicit RichText(const Scene& scene) : scene_(scene), theme_(scene.theme()) {}

  // Pieces of markup.
  QString muted(const QString& markup) const;
  QString marked(const QString& markup) const;
  QString chip(const Measurement* measurement) const;
  QString link(Item item) const;
  // A link to one of the window's commands, by name, with a number for it.
  QString action(const QString& label, const char* command, std::size_t number = 0) const;

  // These add to the page. Rows that follow each other form a table, whose first column is muted.
  void title(std::string_view text);
  void heading(const QString& markup);
  void paragraph(const QString& markup);
  // Left out where all but its label is empty.
  void row(const QString& label, const QStringList& cells);
  QString finish();

  // Where a link leads: to the command, if there is one, or else to the item.
  struct Target {
    QString command;
    Item item;
  };
  static Target target_of(const QString& address);

 private:
  void end_table();

  const Scene& scene_;
  const Theme& theme_;
  QString html_;
  bool in_table_ = false;
};

}  // namespace twinlens
