#include "ui/export/dot_writer.h"

#include <QStringList>
#include <set>

#include "core/text/wording.h"
#include "ui/export/titled_pictures.h"
#include "ui/paint/text.h"

namespace twinlens {
namespace {

// Joins lines into a quoted DOT string. Graphviz interprets backslashes and HTML entities inside
// quotes, so both are escaped.
QString quoted(const QStringList& lines) {
  QString text = lines.join('\n');
  text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n");
  return '"' + text + '"';
}

// Writes one model's graph as a DOT cluster.
class PaneWriter {
 public:
  PaneWriter(const Scene& scene, Side side, const std::optional<Area>& crop)
      : scene_(scene), outline_(scene.outline()), side_(side), crop_(crop) {}

  QString write() {
    text_ = QString("  subgraph cluster_%1 {\n    label=%2;\n")
                .arg(side_name(side_), quoted({plain(model_label(outline_.model(side_)))}));
    for (const Placement& placement : scene_.drawing().placements) {
      const std::size_t parent = outline_.item_info(placement.item).parent;
      if (scene_.drawing().placement_of_group[parent] == none) write_item(placement.item);
    }
    std::set<std::pair<QString, QString>> edges;
    for (std::size_t block = 0; block < outline_.blocks.size(); ++block) {
      for (const Block::Source& source : outline_.blocks[block].sources) {
        const Placement* from = shown({false, source.block});
        const Placement* to = shown({false, block});
        if (source.sides[side_] && from != nullptr && to != nullptr && from != to &&
            edges.emplace(id(*from), id(*to)).second) {
          text_ += QString("    %1 -> %2;\n").arg(id(*from), id(*to));
        }
      }
    }
    return text_ + "  }\n";
  }

 private:
  // The placement that shows the item; null if this model lacks the item, or it is cropped away.
  const Placement* shown(Item item) const {
    const Placement* placement = scene_.drawing().placement_showing(outline_, item);
    const bool cut =
        placement != nullptr && crop_ && !rectangle(*crop_).intersects(rectangle(placement->area));
    return cut || !outline_.item_info(item).sides[side_] ? nullptr : placement;
  }

  QString id(const Placement& placement) const {
    return QString("%1%2")
        .arg(side_ == Reference ? 'r' : 'c')
        .arg(&placement - scene_.drawing().placements.data());
  }

  void write_item(Item item) {
    const Placement* placement = shown(item);
    if (placement == nullptr) return;
    QStringList lines{plain(outline_.item_info(item).name)};
    if (placement->is_frame) {
      text_ +=
          QString("    subgraph cluster_%1 {\n    label=%2;\n").arg(id(*placement), quoted(lines));
      for (const Item child : outline_.groups[item.index].children) write_item(child);
      text_ += "    }\n";
      return;
    }
    if (item.is_group) {
      lines << plain(outline_.groups[item.index].type);
    } else {
      for (const std::size_t node : outline_.blocks[item.index].nodes[side_]) {
        lines << plain(outline_.model(side_).nodes[node].op);
      }
      lines << plain(scene_.note_on(item.index), true);
    }
    if (side_ == Candidate) {
      for (const std::string& change : outline_.item_info(item).changes) lines << plain(change);
      lines << plain(headline(outline_.measurement(outline_.output_of(item))));
    }
    lines.removeAll(QString());
    text_ +=
        QString("    %1 [label=%2, fillcolor=\"%3\"];\n")
            .arg(id(*placement), quoted(lines),
                 scene_.theme().tint(scene_.colouring->main_tone(outline_, side_, item)).name());
  }

  const Scene& scene_;
  const Outline& outline_;
  Side side_;
  std::optional<Area> crop_;
  QString text_;
};

}  // namespace

QByteArray to_dot(const Scene& scene, const std::optional<Area>& crop) {
  const Theme& theme = scene.theme();
  const QString ink = QString(R"(fontname="sans-serif", fontcolor="%1", color="%2")")
                          .arg(theme.text.name(), theme.wire.name());
  QString text =
      QString(
          "digraph twinlens {\n  graph [label=%1, labelloc=t, bgcolor=\"%2\", %3];\n"
          "  node [shape=box, style=\"rounded,filled\", %3];\n  edge [%3];\n")
          .arg(quoted({scene_title(scene), scene_subtitle(scene)}), theme.canvas.name(), ink);
  for (const Side side : scene.sides()) text += PaneWriter(scene, side, crop).write();
  return (text + "}\n").toUtf8();
}

}  // namespace twinlens
