// A builder for the pages that the panels show.
#pragma once

#include <QStringList>

#include "ui/paint/scene.h"
#include "ui/window/panels/page_link.h"

namespace twinlens {

// Escapes a name, and lets it wrap after its dots if it is long.
QString breakable(std::string_view name);

// Builds one page of Qt rich text in the scene's theme. A `QString` argument is markup, which the
// caller must have escaped. Names from a model are escaped here.
class RichText {
 public:
  explicit RichText(const Scene& scene) : scene_(scene), theme_(scene.theme()) {}

  // Returns the markup in the colour of secondary text.
  QString muted(const QString& markup) const;
  // Returns the markup in bold, on a highlight.
  QString marked(const QString& markup) const;
  // Returns the measurement's main figure on the colour of its band. Empty if there is no figure.
  QString chip(const Measurement* measurement) const;
  // Returns the item's name as a link that selects the item.
  QString link(Item item) const;
  // Returns a link that performs the action. See `PageLink` for the meaning of `number`.
  QString action(const QString& label, PageLink::Action action, std::size_t number = 0) const;

  // Adds the page's title.
  void title(std::string_view text);
  // Adds the heading of a section.
  void heading(const QString& markup);
  // Adds a paragraph, unless the markup is empty.
  void paragraph(const QString& markup);
  // Adds a labelled row, unless all of its cells are empty. Consecutive rows form a table.
  // `help` is the row's tooltip, and `label_percent` is the label's share of the width.
  void row(const QString& label, const QStringList& cells, std::string_view help = {},
           int label_percent = 34);
  // Adds a figure below its name, unless the markup is empty. Consecutive tiles stand three
  // abreast.
  void tile(const FigureName& name, const QString& markup);
  // Returns the whole page.
  QString finish();

 private:
  void end_table();

  const Scene& scene_;
  const Theme& theme_;
  QString html_;
  bool in_table_ = false;
  int tiles_ = 0;  // In the table that is being written.
};

}  // namespace twinlens
