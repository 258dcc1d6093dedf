// Geometric properties of drawings of real graphs, under random choices of open modules.
#include <QTest>
#include <random>

#include "core/diagram/sizes.h"
#include "core/engine/study.h"
#include "tests/suites.h"
#include "ui/paint/scene.h"

namespace twinlens {
namespace {

// Empty if all is well.
std::string flaw_in_placements(const Outline& outline, const Drawing& drawing) {
  for (const Placement& placement : drawing.placements) {
    const ItemInfo& member = outline.item_info(placement.item);
    QRectF room(0, 0, drawing.width, drawing.height);
    if (member.parent != 0) {
      room = rectangle(drawing.placements.at(drawing.placement_of_group[member.parent]).area)
                 .adjusted(0, sizes::frame_title, 0, 0);
    }
    if (!room.contains(rectangle(placement.area))) return member.name + " lies outside its module";
    for (const Item sibling : outline.groups[member.parent].children) {
      if (sibling != placement.item && rectangle(drawing.placement_showing(outline, sibling)->area)
                                           .intersects(rectangle(placement.area))) {
        return member.name + " overlaps " + outline.item_info(sibling).name;
      }
    }
  }
  return {};
}

std::string flaw_in_wires(const Outline& outline, const Drawing& drawing) {
  for (const Wire& wire : drawing.wires) {
    if (wire.to.y <= wire.from.y) return "a wire runs upwards";
    const QRectF bounds =
        QRectF(QPointF(wire.from.x, wire.from.y), QPointF(wire.to.x, wire.to.y)).normalized();
    for (const Placement& placement : drawing.placements) {
      if (!placement.is_frame &&
          bounds.adjusted(-0.1, 0.1, 0.1, -0.1).intersects(rectangle(placement.area))) {
        return "a wire crosses " + outline.item_info(placement.item).name;
      }
    }
  }
  return {};
}

// Both panes paint each row of a block at the same place.
std::string flaw_in_rows(const Outline& outline) {
  for (std::size_t at = 0; at < outline.comparison().pairs().size(); ++at) {
    const Pair& pair = outline.comparison().pairs()[at];
    if (std::ranges::count(outline.blocks[outline.block_of_pair[at]].folded_pairs, at) > 0) {
      if (pair.metatype != Metatype::Identity) {
        return pair.name + " computes something, but is folded";
      }
      continue;
    }
    for (const Sides<std::size_t>& counterparts : pair.operators) {
      if (counterparts[Reference] == none) continue;
      const Block& block =
          outline.blocks.at(outline.block_of_node[Reference][counterparts[Reference]]);
      if (std::ranges::count(block.rows, counterparts) != 1) {
        return pair.name + " has counterparts on different rows";
      }
    }
  }
  for (const Side side : both_sides) {
    for (std::size_t id = 0; id < outline.model(side).nodes.size(); ++id) {
      const NodeInfo& node = outline.model(side).nodes[id];
      if (node.kind != NodeKind::Auxiliary && outline.block_of_node[side][id] == none) {
        return node.name + " is not drawn";
      }
    }
  }
  return {};
}

}  // namespace

class LayoutTest : public QObject {
  Q_OBJECT

 private slots:
  void wires_into_an_open_module_do_not_cross() {
    for (const double offset : {-50.0, 50.0}) {
      const Arrangement arrangement = Arranger().arrange(
          {{200, 40}},
          {{0, none, 0, {true, true}, 0, offset}, {1, none, 0, {true, true}, 0, -offset}});
      QCOMPARE(arrangement.inlets.at(0) < arrangement.inlets.at(1), offset < 0);
    }
  }

  void the_first_drawing_closes_what_is_too_wide() {
    const std::filesystem::path folder = fixture("llama");
    const Diagram diagram = Diagram::of(
        std::make_shared<const Report>(Study({folder / "reference.pt2"}).structure()), {});
    const double whole =
        diagram.drawn(expansion_by_levels(*diagram.outline, 10'000)).drawing->width;
    QCOMPARE(diagram.drawn_within(10'000, whole).drawing->width, whole);
    QVERIFY(diagram.drawn_within(10'000, whole - 100).drawing->width <= whole - 100);
    // However narrow the pane, the model is not folded into one box.
    QVERIFY(diagram.drawn_within(60, 1).drawing->placements.size() > 8);
  }

  void drawings_are_sound_data() {
    QTest::addColumn<QString>("name");
    for (const char* name : {"residual", "edited", "densenet", "mixture", "llama"}) {
      QTest::newRow(name) << name;
    }
  }

  void drawings_are_sound() {
    const std::filesystem::path folder = fixture(QTest::currentDataTag());
    const auto report = std::make_shared<const Report>(
        Study({folder / "reference.pt2", folder / "candidate.pt2"}).structure());
    std::mt19937 random(static_cast<unsigned>(report->reference.nodes.size()));
    for (const bool everything : {false, true}) {
      const Diagram diagram = Diagram::of(report, {0, everything, everything});
      const Outline& outline = *diagram.outline;
      QCOMPARE(flaw_in_rows(outline), "");
      for (const double share : {1.0, 0.0, 0.5, 0.8}) {
        Expansion expansion{true};
        while (expansion.size() < outline.groups.size()) {
          expansion.push_back(std::bernoulli_distribution(share)(random));
        }
        const auto drawing = diagram.drawn(expansion).drawing;
        QCOMPARE(flaw_in_placements(outline, *drawing), "");
        QCOMPARE(flaw_in_wires(outline, *drawing), "");
        // What the builder remembers must change nothing.
        const Drawing fresh = DrawingBuilder(diagram.outline).draw(expansion);
        QCOMPARE(QSizeF(drawing->width, drawing->height), QSizeF(fresh.width, fresh.height));
      }
    }
  }
};

const bool layout_suite = suite<LayoutTest>();

}  // namespace twinlens

#include "layout_test.moc"
