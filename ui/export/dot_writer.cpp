#include "ui/export/dot_writer.h"

#include <QStringList>
#include <set>

#include "core/report/wording.h"
#include "ui/export/sheets.h"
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
                .arg(side_name(side_), quoted({plain(outline_.model(side_).path)}));
    for (const Tile& tile : scene_.drawing().tiles) {
      const std::size_t parent = outline_.member(tile.item).parent;
      if (scene_.drawing().tile_of_group[parent] == none) write_item(tile.item);
    }
    std::set<std::pair<QString, QString>> edges;
    for (std::size_t block = 0; block < outline_.blocks.size(); ++block) {
      for (const Block::Source& source : outline_.blocks[block].sources) {
        const Tile* from = shown({false, source.block});
        const Tile* to = shown({false, block});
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
  const Tile* shown(Item item) const {
    const Tile* tile = scene_.drawing().tile_showing(outline_, item);
    const bool cut =
        tile != nullptr && crop_ && !rectangle(*crop_).intersects(rectangle(tile->area));
    return cut || !outline_.member(item).sides[side_] ? nullptr : tile;
  }

  QString id(const Tile& tile) const {
    return QString("%1%2")
        .arg(side_ == Reference ? 'r' : 'c')
        .arg(&tile - scene_.drawing().tiles.data());
  }

  // A DOT node has one colour. Where nodes are coloured one by one, a block takes the tone of its
  // first node that is not a quantizer's.
  std::string_view tone_of(Item item) const {
    if (!scene_.shading->colours_nodes()) return scene_.shading->item_tone(item);
    if (item.is_group) return "none";
    for (const std::size_t node : outline_.blocks[item.index].nodes[side_]) {
      if (outline_.model(side_).nodes[node].kind != NodeKind::Quantizer) {
        return scene_.shading->node_tone(side_, node);
      }
    }
    return "none";
  }

  void write_item(Item item) {
    const Tile* tile = shown(item);
    if (tile == nullptr) return;
    QStringList lines{plain(outline_.member(item).name)};
    if (tile->is_frame) {
      text_ += QString("    subgraph cluster_%1 {\n    label=%2;\n").arg(id(*tile), quoted(lines));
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
      lines << plain(headline(outline_.measurement(outline_.output_of(item))));
    }
    lines.removeAll(QString());
    text_ += QString("    %1 [label=%2, fillcolor=\"%3\"];\n")
                 .arg(id(*tile), quoted(lines), scene_.theme().tint(tone_of(item)).name());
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
