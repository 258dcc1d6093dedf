#include "ui/window/graph/item_summary.h"

#include <QStringList>

#include "core/diagram/what_if.h"
#include "core/text/difference_text.h"
#include "core/text/wording.h"
#include "ui/paint/text.h"

namespace twinlens {

std::string kind_text(const Outline& outline, Item item) {
  const DiffStatus status = outline.item_info(item).status;
  if (item.is_group) {
    const Group& group = outline.groups[item.index];
    return (group.type.empty() ? "modules" : group.type) + ", " +
           std::to_string(group.end - group.begin) + " inside";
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
  QStringList lines{plain(outline.item_info(item).name), plain(kind_text(outline, item)),
                    plain(headline(outline.measurement(outline.output_of(item))))};
  if (!item.is_group) lines << plain(scene.note_on(item.index), true);
  lines.removeAll(QString());
  return lines.join('\n');
}

}  // namespace twinlens
