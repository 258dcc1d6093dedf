// The tree of modules on the HTML page. It opens and closes with no script.
#include "core/text/difference_text.h"
#include "core/text/wording.h"
#include "ui/export/html_parts.h"
#include "ui/paint/card_marks.h"
#include "ui/paint/text.h"

namespace twinlens {
namespace {

// If more modules than this hold an edit, as in a cast model, none is opened for it.
constexpr std::size_t most_opened = 40;

class ModuleWriter {
 public:
  explicit ModuleWriter(const Scene& scene)
      : scene_(scene), outline_(scene.outline()), theme_(scene.theme()) {
    const auto edited = std::ranges::count_if(
        outline_.groups, [](const Group& group) { return !group.changes.empty(); });
    opens_edits_ = std::cmp_less_equal(edited, most_opened);
  }

  QString write() {
    html_ = R"(<div class="tree"><div class="line muted"><span>Layer</span>)";
    for (const Side side : scene_.sides()) {
      html_ += QString("<span>%1</span>").arg(escaped(model_name(outline_.model(side))));
    }
    html_ += "<span></span></div>\n";
    for (const Item child : outline_.groups[0].children) add(child);
    return html_ + "</div>";
  }

 private:
  // The findings that blame the item, as numbered pills.
  QString pins(Item item) const {
    QString html;
    for (const std::size_t finding : outline_.findings_on(item)) {
      html += html_pill(theme_, finding_tone(outline_.comparison().diagnosis.findings[finding]),
                        std::to_string(finding + 1), "The number of a finding");
    }
    return html;
  }

  QString operators(std::size_t block, Side side) const {
    if (!outline_.blocks[block].sides[side]) return "<i class=\"muted\">absent</i>";
    QString html;
    for (const std::size_t id : outline_.blocks[block].nodes[side]) {
      const NodeInfo& node = outline_.model(side).nodes[id];
      if (node.kind == NodeKind::Quantizer) continue;
      const std::string_view tone = metatype_name(node.metatype);
      html +=
          QString(
              R"(<span class="op" style="border-color:%1;background:%2">%3 <small>%4</small></span>)")
              .arg(theme_.strong(tone).name(), theme_.tint(tone).name(),
                   operator_label(node).toHtmlEscaped(), weight_label(node).toHtmlEscaped());
    }
    return html;
  }

  QString mix(std::size_t group, Side side) const {
    QString html = "<span class=\"mix\">";
    for (const auto& [tone, share] : scene_.colouring->mix(side, group)) {
      html +=
          QString(R"(<i style="flex:%1;background:%2" title="%3"></i>)")
              .arg(QString::number(100 * share, 'f', 1), theme_.strong(tone).name(), escaped(tone));
    }
    return html + "</span>";
  }

  // The item's name, each model's side of it, and its SQNR or, for a module, the worst inside.
  QString cells(Item item) const {
    const ItemInfo& info = outline_.item_info(item);
    QString html = QString("<span>%1 %2").arg(escaped(outline_.short_name(item)), pins(item));
    for (const std::string& change : info.changes) {
      html += QString(" <mark>%1</mark>").arg(escaped(change));
    }
    if (!item.is_group && info.changes.empty() && is_edit(info.status)) {
      html += QString(" <mark>%1</mark>").arg(escaped(status_name(info.status)));
    }
    html += "</span>";
    for (const Side side : scene_.sides()) {
      html += QString("<span>%1</span>")
                  .arg(item.is_group ? mix(item.index, side) : operators(item.index, side));
    }
    const QString figure = html_sqnr(
        scene_,
        outline_.measurement(item.is_group ? outline_.groups[item.index].worst : item.index));
    return html +
           QString("<span class=\"figure\">%1%2</span>")
               .arg(item.is_group && !figure.isEmpty() ? "<small>worst</small> " : "", figure);
  }

  void add(Item item) {
    if (!item.is_group) {
      html_ += QString("<div class=\"line\">%1</div>\n").arg(cells(item));
      return;
    }
    const Group& group = outline_.groups[item.index];
    const bool is_open = !pins(item).isEmpty() || (opens_edits_ && !group.changes.empty());
    html_ += QString("<details%1><summary class=\"line\">%2</summary>\n")
                 .arg(is_open ? " open" : "", cells(item));
    for (const Item child : group.children) add(child);
    html_ += "</details>\n";
  }

  const Scene& scene_;
  const Outline& outline_;
  const Theme& theme_;
  bool opens_edits_ = false;
  QString html_;
};

}  // namespace

QString html_modules(const Scene& scene) { return ModuleWriter(scene).write(); }

}  // namespace twinlens
