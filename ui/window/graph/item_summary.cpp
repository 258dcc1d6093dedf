#include "ui/window/graph/item_summary.h"

#include <QStringList>

#include "core/diagram/what_if.h"
#include "core/report/wording.h"
#include "ui/paint/text.h"

namespace twinlens {

std::string kind_text(const Outline& outline, Item item) {
  const Change change = outline.member(item).change;
  if (item.is_group) {
    const Group& group = outline.groups[item.index];
    return (group.type.empty() ? "modules" : group.type) + ", " +
           std::to_string(group.end - group.begin) + " inside";
  }
  const Block& block = outline.blocks[item.index];
  if (block.kind == Block::Kind::Unmatched) {
    if (change == Change::Changed) return block.metatype + ", replaced by another operator";
    return block.metatype + ", only in the " +
           side_name(change == Change::Added ? Candidate : Reference);
  }
  const Pair* pair = outline.pair(item.index);
  if (pair == nullptr || outline.is_alone()) return block.metatype;
  if (is_kept_in_float(outline, item)) {
    return block.metatype + ", kept in float by the what-if";
  }
  return block.metatype + ", " +
         std::string(change == Change::Weights ? "weights differ" : change_name(change));
}

QString item_summary(const Scene& scene, Item item) {
  const Outline& outline = scene.outline();
  QStringList lines{plain(outline.member(item).name), plain(kind_text(outline, item)),
                    plain(headline(outline.measurement(outline.output_of(item))))};
  if (!item.is_group) lines << plain(scene.note_on(item.index), true);
  lines.removeAll(QString());
  return lines.join('\n');
}

}  // namespace twinlens
