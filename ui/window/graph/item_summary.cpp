#include "ui/window/graph/item_summary.h"

#include <QStringList>

#include "core/base/printable.h"
#include "core/diagram/what_if.h"
#include "core/text/difference_text.h"
#include "core/text/finding_summary.h"
#include "core/text/wording.h"
#include "ui/paint/text.h"

namespace twinlens {

namespace {

// The figures on the item's card, each with its name.
std::vector<std::pair<FigureName, std::string>> figures_of(const Outline& outline, Item item) {
  const Measurement* result = outline.measurement(outline.output_of(item));
  const bool is_discrete = result != nullptr && result->is_discrete();
  std::vector<std::pair<FigureName, std::string>> figures{
      {is_discrete ? figure::agreement : figure::sqnr, headline(result)}};
  if (item.is_group) {
    figures.emplace_back(figure::worst_inside,
                         headline(outline.measurement(outline.groups[item.index].worst)));
  } else {
    figures.emplace_back(figure::local_sqnr,
                         headline(if_any(outline.pair_figures(item.index).local)));
  }
  std::erase_if(figures, [](const auto& each) { return each.second.empty(); });
  return figures;
}

}  // namespace

std::string kind_text(const Outline& outline, Item item) {
  const DiffStatus status = outline.item_info(item).status;
  if (item.is_group) {
    const Group& group = outline.groups[item.index];
    return (group.type.empty() ? "module" : group.type) + ", " +
           counted(group.end - group.begin, "node");
  }
  const Block& block = outline.blocks[item.index];
  std::string kind(block.metatype ? metatype_name(*block.metatype) : "output");
  if (block.kind == Block::Kind::Unmatched) {
    if (status == DiffStatus::Changed) return kind + ", replaced by another operator";
    return kind + ", only in the " + side_name(status == DiffStatus::Added ? Candidate : Reference);
  }
  const Pair* pair = outline.pair(item.index);
  if (pair == nullptr || outline.is_alone()) return kind;
  if (is_kept_in_float(outline, item)) {
    return kind + ", kept in float by the what-if";
  }
  return kind + ", " +
         std::string(status == DiffStatus::Weights ? "weights differ" : status_name(status));
}

QString item_summary(const Scene& scene, Item item) {
  const Outline& outline = scene.outline();
  QStringList lines{plain(outline.item_info(item).name), plain(kind_text(outline, item))};
  for (const auto& [name, text] : figures_of(outline, item)) {
    lines << QString("%1: %2").arg(plain(name.title), plain(text));
  }
  for (const std::string& change : outline.item_info(item).changes) lines << plain(change);
  const Comparison& comparison = outline.comparison();
  for (const std::size_t finding : outline.findings_on(item)) {
    lines << QString("Finding %1: %2")
                 .arg(finding + 1)
                 .arg(finding_title(comparison.diagnosis.findings[finding]));
  }
  if (!item.is_group) lines << plain(scene.note_on(item.index), true);
  lines.removeAll(QString());
  return lines.join('\n');
}

QString item_help(const Scene& scene, Item item) {
  QString text = item_summary(scene, item);
  for (const auto& [name, value] : figures_of(scene.outline(), item)) {
    text += QString("\n\n%1: %2").arg(plain(name.title), plain(name.help));
  }
  return text;
}

}  // namespace twinlens
