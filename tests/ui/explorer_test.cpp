// Reading a graph: hierarchy, colours, navigation and charts.
#include <QAbstractItemModelTester>
#include <QtWidgets>

#include <algorithm>
#include "tests/ui/driver.h"
#include "ui/window/panels/chart_view.h"

namespace twinlens {
namespace {

// Every word that the panes show, by way of an export of them.
QString drawn_text(Driver& user) {
  export_file(user.scene(), {}, user.scratch("drawn.svg"));
  return QTextDocumentFragment::fromHtml(file_bytes(user.scratch("drawn.svg")))
      .toPlainText()
      .simplified();
}

}  // namespace

class ExplorerTest : public QObject {
  Q_OBJECT

 private slots:
  void init() { QSettings().clear(); }

  void a_module_opens_and_closes_in_place() {
    Driver user("llama");
    const Item layer = user.item("model.model.layers.2");
    QVERIFY(user.scene().drawing().placements.size() < 100);
    user.workspace().selection.go_to(layer);
    user.settle();
    const QPoint place = user.point_on(layer, Candidate);
    const bool was_open = user.placement(layer).is_frame;
    for (const bool open : {!was_open, was_open}) {
      user.double_click(layer);
      QCOMPARE(user.placement(layer).is_frame, open);
      QCOMPARE(user.point_on(layer, Candidate), place);
    }
  }

  void a_closed_module_sums_up_what_is_inside() {
    Driver user("edited");
    user.press("Ctrl+[");
    QVERIFY(!user.placement(user.item("body")).is_frame);
    const QString text = drawn_text(user);
    QVERIFY(text.contains("Sequential") && text.contains("worst") &&
            text.contains("changed inside"));
    user.click(user.item("body"));
    QVERIFY(user.inspector_text().contains(
        QRegularExpression("Output -?[0-9.]+ dB .* Worst inside -?[0-9.]+ dB")));
    user.press("Ctrl+]");
    QVERIFY(drawn_text(user).contains("only in the candidate"));
  }

  void quantizers_and_shape_arithmetic_show_on_request() {
    Driver user("residual", false);
    QVERIFY(drawn_text(user).contains("uint8") && !drawn_text(user).contains("dequantize"));
    user.trigger(&Commands::unfold_quantizers);
    QVERIFY(drawn_text(user).contains("dequantize_per_tensor"));

    user.open(fixture_pair("llama", false));
    user.trigger(&Commands::expand_all);
    QVERIFY(drawn_text(user).contains(QRegularExpression(R"(\(s\d+\)×\(s\d+\)×32)")));
    QVERIFY(!drawn_text(user).contains("sym_size"));
    user.trigger(&Commands::show_auxiliary);
    QVERIFY(drawn_text(user).contains("sym_size"));
  }

  void every_colouring_has_its_own_legend() {
    Driver user("residual", false);
    QVERIFY(!user.commands().colour_by(ColourBy::Sqnr)->isEnabled());
    user.trigger(&Commands::run);
    const auto legend_for = [&](ColourBy mode) {
      user.colour_by(mode);
      return user.find<QWidget>("legend")->accessibleDescription();
    };
    QVERIFY(legend_for(ColourBy::Metatype).contains("convolution"));
    const QImage by_metatype = user.pane(Candidate);
    QVERIFY(legend_for(ColourBy::Dtype).contains("int8"));
    QVERIFY(legend_for(ColourBy::Change).contains("quantized"));
    QVERIFY(legend_for(ColourBy::Cosine).contains("0.999"));
    for (const ColourBy figure : {ColourBy::Drop, ColourBy::Weight, ColourBy::Sqnr}) {
      QVERIFY(legend_for(figure).contains("dB"));
    }
    for (const ColourBy figure : {ColourBy::Mse, ColourBy::MaxError}) {
      QVERIFY(legend_for(figure).contains("or more"));
    }
    QVERIFY(user.pane(Candidate) != by_metatype);

    user.trigger(&Commands::set_bands);
    user.find<QDialog>()->findChild<QDoubleSpinBox*>()->setValue(90);
    user.press_button("OK");
    QCOMPARE(legend_for(ColourBy::Sqnr),
             "under 90 dB, 90 to 90.1 dB, 90.1 to 100.1 dB, 100.1 dB or more");
    for (std::size_t block = 0; block < user.outline().blocks.size(); ++block) {
      QCOMPARE(user.scene().colouring->item_tone({false, block}), "bad");
    }
  }

  void nodes_show_histograms_when_near() {
    Driver user("residual");
    const auto bars = [&] {
      const QImage image = user.pane(Candidate).convertToFormat(QImage::Format_RGB32);
      const std::span pixels(reinterpret_cast<const QRgb*>(image.constBits()),
                             static_cast<std::size_t>(image.sizeInBytes()) / 4);
      return std::ranges::count(pixels, user.scene().theme().series[Candidate].rgb());
    };
    user.press("Ctrl+0");
    QCOMPARE(bars(), 0);
    user.press("Ctrl+=");
    QVERIFY(bars() > 100);
  }

  void the_tree_and_the_strip_lead_into_the_graph() {
    Driver user("residual");
    auto* tree = user.find<QTreeView>("modules");
    const QAbstractItemModelTester tester(tree->model());
    user.click_row(tree, 1);
    QCOMPARE(user.selected(), "stem.0");
    QCOMPARE(tree->currentIndex().siblingAtColumn(1).data().toString(),
             expected_db("residual/layers/stem.0/sqnr_db"));

    auto* strip = user.find<QWidget>("overview");
    QVERIFY(!user.is_in_view(user.item("output 0")));
    QTest::mouseClick(strip, Qt::LeftButton, {}, {8, strip->height() - 2});
    QVERIFY(user.is_in_view(user.item("output 0")));
    user.click(user.item("head"));
    QCOMPARE(tree->currentIndex().data().toString(), "head");
  }

  void search_finds_names_operators_modules_and_expressions() {
    Driver user("llama", false);
    const auto count_for = [&](const char* text) {
      user.press("Ctrl+F");
      user.press("Esc");
      QTest::keyClicks(QApplication::focusWidget(), text);
      user.settle();
      return user.find<QLabel>("search_count")->text();
    };
    QCOMPARE(count_for("aten::scaled_dot"), "6 found");
    QCOMPARE(count_for("Q_PROJ"), "6 found");
    QCOMPARE(count_for("[qk]_proj"), "0 found");
    user.find<QToolButton>("search_expression")->click();
    QCOMPARE(count_for("(("), "Invalid expression");
    QCOMPARE(count_for("[34].self_attn.[qk]_proj"), "4 found");
    user.press("Return");
    user.press("F3");
    QCOMPARE(user.selected(), "model.model.layers.3.self_attn.k_proj");
    QVERIFY(user.is_in_view(user.item("model.model.layers.3.self_attn.k_proj")));
    QCOMPARE(user.find<QLabel>("search_count")->text(), "2 of 4");
  }

  void steps_through_the_worst_and_back() {
    Driver user("residual");
    user.show_panel(user.panels().pairs);
    const QAbstractItemModel* table = user.find<QTableView>("pairs")->model();
    for (const auto& [keys, row] : {std::pair("F8", 0),
                                    {"F8", 1},
                                    {"F8", 2},
                                    {"Shift+F8", 1},
                                    {"Alt+Left", 2},
                                    {"Alt+Left", 1},
                                    {"Alt+Left", 0},
                                    {"Alt+Right", 1}}) {
      user.press(keys);
      QCOMPARE(user.selected(), table->index(row, 0).data().toString());
    }
  }

  void steps_through_changes() {
    Driver user("edited", false);
    user.press("F7");
    QVERIFY2(user.inspector_text().contains("dilation 1 → 2"), qPrintable(user.inspector_text()));
    user.press("F7");
    QVERIFY(user.inspector_text().contains("only in the candidate"));
    user.press("Shift+F7");
    QCOMPARE(user.selected(), "stem.0");
  }

  void traces_what_feeds_and_is_fed() {
    Driver user("mixture", false);
    user.workspace().selection.go_to(user.item("0.experts.3.0"));
    user.settle();
    const QImage before = user.pane(Reference);
    user.press("Ctrl+T");
    const auto relation = [&](const char* name) {
      return user.workspace().selection.highlights().relations.at(user.item(name).index);
    };
    QCOMPARE(relation("input"), Relation::Upstream);
    QCOMPARE(relation("output 0"), Relation::Downstream);
    QCOMPARE(relation("0.experts.4.0"), Relation::Unrelated);
    QVERIFY(user.pane(Reference) != before);
  }

  void the_keyboard_walks_the_graph() {
    Driver user("residual", false);
    user.press("F6");
    for (const char* name : {"x", "stem.0", "body"}) {
      user.press("Down");
      QCOMPARE(user.selected(), name);
    }
    user.press("Left");
    QVERIFY(!user.placement(user.item("body")).is_frame);
    user.press("Return");
    QVERIFY(user.placement(user.item("body")).is_frame);
    QVERIFY(user.graphs().accessibleDescription().startsWith("body"));
    user.press("Esc");
    QVERIFY(user.selected().isEmpty());
  }

  void histograms_read_out_and_zoom() {
    Driver user("residual");
    user.click(user.item("stem.0"));
    auto* chart = user.find<ChartView>("histogram");
    auto* tabs = user.find<QWidget>("inspector")->findChild<QTabBar*>();
    for (int tab = 0; const char* title : {"Values", "Error", "Weights"}) {
      tabs->setCurrentIndex(tab++);
      QVERIFY(chart->chart()->title().startsWith(title));
    }
    const QImage logarithmic = chart->grab().toImage();
    user.find<QToolButton>("logarithmic")->click();
    QVERIFY(chart->grab().toImage() != logarithmic);
    QTest::mouseMove(chart, chart->rect().center());
    QVERIFY(
        chart->accessibleDescription().contains(QRegularExpression(R"( to .*: \d+ against \d+)")));
    const Range whole = chart->state().shown;
    QWheelEvent wheel(chart->rect().center(), {}, {}, {0, 240}, {}, Qt::ControlModifier,
                      Qt::NoScrollPhase, false);
    QApplication::sendEvent(chart, &wheel);
    QVERIFY(chart->state().shown.span() < whole.span() * 0.7);
    QTest::mouseDClick(chart, Qt::LeftButton);
    QCOMPARE(chart->state().shown, whole);
  }

  void the_depth_chart_shares_the_selection() {
    Driver user("residual");
    user.show_panel(user.panels().depth);
    auto* chart = user.find<ChartView>("depth");
    QTest::mouseClick(chart, Qt::LeftButton, {}, {chart->width() - 16, 50});
    user.settle();
    QCOMPARE(user.selected(), "head");
    QCOMPARE(chart->accessibleDescription(),
             "head: " + expected_db("residual/layers/head/sqnr_db"));
    QVERIFY(user.is_in_view(user.item("head")));
    user.click(user.item("stem.0"));
    QCOMPARE(chart->state().selected, user.item("stem.0"));
  }

  void expanding_everything_can_be_cancelled() {
    Driver user("llama", false);
    const std::size_t placements = user.scene().drawing().placements.size();
    user.commands().expand_all->trigger();
    user.trigger(&Commands::cancel);
    QCOMPARE(user.scene().drawing().placements.size(), placements);
    user.trigger(&Commands::unfold_quantizers);
    QCOMPARE(user.scene().drawing().placements.size(), placements);
  }
};

const bool explorer_suite = suite<ExplorerTest>();

}  // namespace twinlens

#include "explorer_test.moc"
