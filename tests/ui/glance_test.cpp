// What the window says before the first click: the verdict, the cards, the map, and their layout.
#include "tests/ui/driver.h"
#include "ui/paint/captions.h"
#include "ui/window/panels/block_map_view.h"
#include "ui/window/panels/finding_card.h"

namespace twinlens {
namespace {

void click(Driver& user, QWidget* widget) {
  QTest::mouseClick(widget, Qt::LeftButton);
  user.settle();
}

// Takes the verdict's next step, which is to diagnose.
void find_the_cause(Driver& user) {
  user.press_button("Find the cause");
  user.press_button("Diagnose");
}

// Moves the focus with the Tab key alone. Returns whether it reached the widget.
bool tab_to(Driver& user, const QWidget* widget) {
  for (int presses = 0; presses < 80 && !widget->hasFocus(); ++presses) user.press("Tab");
  return widget->hasFocus();
}

QString tooltip_at(QWidget* widget, QPoint point) {
  QToolTip::hideText();
  QHelpEvent hover(QEvent::ToolTip, point, widget->mapToGlobal(point));
  QApplication::sendEvent(widget, &hover);
  return QTextDocumentFragment::fromHtml(QToolTip::text()).toPlainText();
}

QColor colour_at(Driver& user, QPointF point) {
  return user.graphs().viewport()->grab().toImage().pixelColor(point.toPoint());
}

// How many rows of cards are wholly between the top and the bottom of the panes.
std::size_t rows_in_view(Driver& user) {
  const QRectF seen = user.graphs().camera().visible();
  std::set<double> tops;
  for (const Placement& each : user.scene().drawing().placements) {
    if (!each.is_frame && each.area.y >= seen.top() && each.area.bottom() <= seen.bottom()) {
      tops.insert(each.area.y);
    }
  }
  return tops.size();
}

}  // namespace

class GlanceTest : public QObject {
  Q_OBJECT

 private slots:
  void init() { QSettings().clear(); }

  void the_verdict_leads_from_opening_to_the_fix() {
    Driver user("clipped", false);
    QVERIFY(user.verdict_text().contains("have not been run"));
    user.press_button("Run the models");
    QVERIFY(user.find<QWidget>("key_figure")
                ->accessibleDescription()
                .startsWith(expected_db("clipped/output")));
    QVERIFY2(user.verdict_text().contains("drops most at body.0.first.0"),
             qPrintable(user.verdict_text()));
    find_the_cause(user);

    // How bad, where, why and what to do, with no click.
    QVERIFY(user.verdict_text().endsWith("Values are clipped at body.0.first.0:output."));
    for (const char* words : {"Values are clipped", "body.0.first.0:output", "outside its range",
                              "with the fix", "Widen its range", "Try the fix", "Why?"}) {
      QVERIFY2(user.cards_text().contains(words), words);
    }
    QVERIFY(user.find<QWidget>("evidence")->isVisible() && user.find<QWidget>("gain")->isVisible());
    const Item place = user.item("body.0.first.0");
    QVERIFY(user.is_in_view(place));
    const Area& card = user.placement(place).area;
    const QPointF pin(card.right() + 15, card.y + 12);
    QCOMPARE(colour_at(user, user.graphs().to_widget(Candidate, pin)),
             user.scene().theme().strong("bad"));

    click(user, user.find<QPushButton>("next_step"));
    QVERIFY(user.verdict_text().startsWith("With the what-if, the output goes from " +
                                           expected_db("clipped/output")));
    QVERIFY(user.find<QWidget>("evidence")->isVisible());
    user.workspace().selection.select({});
    click(user, user.find<FindingCard>());
    QCOMPARE(user.selected(), "body.0.first.0");
  }

  void a_healthy_model_points_nowhere() {
    Driver user("residual");
    QVERIFY2(user.verdict_text().contains("close to reference.pt2"),
             qPrintable(user.verdict_text()));
    QVERIFY(!user.find<QWidget>("show_place")->isVisible());
    QVERIFY(user.selected().isEmpty() && user.inspector_text().startsWith("Overview"));
  }

  void the_graphs_get_the_room() {
    for (const char* name : {"clipped", "llama"}) {
      Driver user;
      user.window.resize(1440, 900);
      user.open(fixture_pair(name));
      const QSize graphs = user.graphs().viewport()->size();
      QVERIFY(graphs.width() * graphs.height() >= 0.45 * 1440 * 900);
      user.window.resize(1280, 720);
      user.settle();
      QCOMPARE(user.window.size(), QSize(1280, 720));
      QVERIFY(rows_in_view(user) >= 5);
    }
  }

  void the_drawer_shows_one_table_whole() {
    Driver user("llama");
    user.window.resize(1280, 720);
    QVERIFY(std::ranges::none_of(user.panels().drawer(), &QWidget::isVisible));
    user.show_panel(user.panels().changes);
    user.show_panel(user.panels().pairs);
    QVERIFY(user.panels().pairs.isVisible() && !user.panels().changes.isVisible());
    const auto* table = user.find<QTableView>("pairs");
    QCOMPARE(table->horizontalScrollBar()->maximum(), 0);
    const QAbstractItemModel* rows = table->model();
    QVERIFY(!rows->match(rows->index(0, 1), Qt::DisplayRole, "linear").isEmpty());
    QVERIFY(rows->match(rows->index(0, 0), Qt::DisplayRole, "self_attn/view", 1, Qt::MatchContains)
                .isEmpty());
    user.show_panel(user.panels().pairs);
    QVERIFY(!user.panels().pairs.isVisible());
  }

  // The release before the drawer saved this layout for anyone who had moved no dock.
  void an_untouched_earlier_layout_becomes_the_new_one() {
    QMainWindow earlier;
    earlier.setCentralWidget(new QWidget);
    for (const QString name : {"Modules", "Inspector", "Pairs", "SQNR Along the Model", "Changes",
                               "Quantizers", "Findings", "Recipe"}) {
      auto* dock = new QDockWidget;
      dock->setObjectName(name);
      const Qt::DockWidgetArea area =
          name == "Modules" ? Qt::LeftDockWidgetArea : Qt::BottomDockWidgetArea;
      earlier.addDockWidget(name == "Inspector" ? Qt::RightDockWidgetArea : area, dock);
      dock->setVisible(name != "Inspector");
    }
    earlier.addToolBar("Toolbar")->setObjectName("toolbar");
    QSettings().setValue("docks", earlier.saveState());
    Driver user("residual");
    QCOMPARE(user.window.dockWidgetArea(&user.panels().findings), Qt::LeftDockWidgetArea);
    QVERIFY(user.panels().modules.isVisible() && !user.panels().inspector.isVisible());
    QVERIFY(std::ranges::none_of(user.panels().drawer(), &QWidget::isVisible));
    QCOMPARE(user.find<QWidget>("verdict")->width(), user.window.width());
    user.trigger(&Commands::reset_layout);
    QVERIFY(user.panels().inspector.isVisible());
  }

  void a_closed_module_shows_its_metatypes() {
    Driver user("llama", false);
    user.press("Ctrl+[");
    const QImage pane = user.pane(Reference).convertToFormat(QImage::Format_RGB32);
    const std::span pixels(reinterpret_cast<const QRgb*>(pane.constBits()),
                           static_cast<std::size_t>(pane.sizeInBytes()) / 4);
    for (const char* metatype : {"linear", "attention", "arithmetic"}) {
      QVERIFY2(std::ranges::count(pixels, user.scene().theme().strong(metatype).rgb()) > 4,
               metatype);
    }
  }

  void a_band_joins_the_hovered_pair() {
    Driver user("residual");
    const QPoint card = user.point_on(user.item("stem.0"));
    const QPointF gutter(user.graphs().camera().pane().width() - 3, card.y());
    const QColor plain = colour_at(user, gutter);
    QTest::mouseMove(user.graphs().viewport(), card);
    const QColor hovered = colour_at(user, gutter);
    user.click(user.item("stem.0"));
    QVERIFY(hovered.red() < plain.red() && colour_at(user, gutter).red() < hovered.red());
  }

  void the_map_leads_to_each_layer() {
    Driver user("llama");
    const BlockMap& map = user.outline().block_map;
    QCOMPARE(map.rows.size(), 6);
    QCOMPARE(map.rows[4].name, "layers.4");
    QCOMPARE(map.columns, (std::vector<std::string>{"q_proj", "k_proj", "v_proj", "o_proj",
                                                    "gate_proj", "up_proj", "down_proj", "other"}));
    auto* view = dynamic_cast<BlockMapView*>(user.find<QWidget>("block_map"));
    QVERIFY(view != nullptr && view->isVisible());
    QTest::mouseClick(view->viewport(), Qt::LeftButton, {},
                      view->cell_area({4, 1}).center().toPoint());
    user.settle();
    QCOMPARE(user.selected(), "model.model.layers.4.self_attn.k_proj");
    QVERIFY(user.is_in_view(user.item("model.model.layers.4.self_attn.k_proj")));
    QVERIFY(tab_to(user, view));
    user.press("Up");
    user.press("Right");
    QCOMPARE(user.selected(), "model.model.layers.3.self_attn.v_proj");
    QVERIFY(view->accessibleDescription().contains("\nSQNR: "));
    user.colour_by(ColourBy::Cosine);
    QVERIFY(view->accessibleDescription().contains("\nCosine: "));
    click(user, user.find<QWidget>("map_title"));
    QVERIFY(!view->isVisible());
  }

  void candidates_stand_side_by_side() {
    Driver user("residual");
    user.drop({fixture("clipped/candidate.pt2")});
    const QString both = expected_db("residual/output") + ' ' + expected_db("clipped/output");
    QVERIFY2(user.inspector_text().contains("SQNR " + both), qPrintable(user.inspector_text()));
    user.show_panel(user.panels().candidates);
    const QAbstractItemModel* table = user.find<QTableView>("candidates")->model();
    QStringList figures;
    for (int row = 0; row < table->rowCount(); ++row) {
      figures << table->index(row, 0).data().toString();
    }
    QCOMPARE(figures.join(", "),
             "SQNR, Top-1 agreement, KL divergence, Cosine, MSE, Max error, Weights");
    QCOMPARE(table->index(0, 2).data().toString(), expected_db("clipped/output"));
  }

  void the_search_box_runs_commands() {
    Driver user;
    const auto type = [&](const char* text) {
      user.press("Ctrl+F");
      QTest::keyClicks(QApplication::focusWidget(), text);
      user.settle();
    };
    type("theme dark");
    user.press("Return");
    QVERIFY(user.scene().dark);
    user.open(fixture_pair("residual", false));
    type("diagn");
    auto* list = user.find<QListWidget>("commands");
    QCOMPARE(list->item(0)->text(), "Diagnose…  (Ctrl+D)");
    user.press("Esc");
    QVERIFY(!list->isVisible());
    // "quantize" names nodes too, so Enter takes a command only once it is chosen.
    type("quantize");
    QCOMPARE(list->currentRow(), -1);
    user.press("Down");
    user.press("Return");
    QVERIFY(user.outline().presentation.unfold_quantizers);
    type("panels pairs");
    user.click_row(list, 0);
    QVERIFY(user.panels().pairs.isVisible());
  }

  void the_drop_target_lights_up() {
    Driver user;
    auto* page = user.find<QWidget>("start_page");
    const QImage waiting = page->grab().toImage();
    QMimeData data;
    data.setUrls({QUrl::fromLocalFile(path_text(fixture("residual/reference.pt2")))});
    QDragEnterEvent entering({9, 9}, Qt::CopyAction, &data, Qt::LeftButton, {});
    QApplication::sendEvent(&user.window, &entering);
    QVERIFY(page->grab().toImage() != waiting);
    QDragLeaveEvent leaving;
    QApplication::sendEvent(&user.window, &leaving);
    QCOMPARE(page->grab().toImage(), waiting);
  }

  void figures_explain_themselves() {
    Driver user("clipped");
    find_the_cause(user);
    QVERIFY(tooltip_at(user.find<QWidget>("key_figure"), {20, 20})
                .startsWith("Signal-to-quantization-noise"));
    QVERIFY(tooltip_at(user.graphs().viewport(), user.point_on(user.item("body.0.first.0")))
                .contains("error that this layer makes itself"));
    for (const auto& [name, figure, words] :
         {std::tuple("figures", "Cosine", "Cosine similarity"),
          {"details", "Clipped", "outside the quantizer's range"}}) {
      auto* page = user.find<QTextBrowser>(name);
      QTextCursor at = page->document()->find(figure);
      at.setPosition(at.selectionStart() + 2);
      QVERIFY2(tooltip_at(page->viewport(), page->cursorRect(at).center()).contains(words), figure);
    }
  }

  void the_keyboard_reaches_every_new_control() {
    Driver user("clipped");
    find_the_cause(user);
    for (const char* name : {"next_step", "show_place", "try_fix", "explain", "map_title",
                             "block_map", "open Pairs", "open Quantizers"}) {
      auto* control = user.find<QWidget>(name);
      QVERIFY2(tab_to(user, control), name);
      QVERIFY2(!QAccessible::queryAccessibleInterface(control)->text(QAccessible::Name).isEmpty(),
               name);
    }
    user.press("Space");
    QVERIFY(user.panels().quantizers.isVisible());
    QVERIFY(tab_to(user, user.find<QWidget>("try_fix")));
    user.press("Space");
    QVERIFY(user.outline().comparison().is_what_if());
  }

  void a_review_is_exported_from_the_dialog() {
    Driver user("edited", false);
    user.press("Ctrl+E");
    auto* subject = user.find<QComboBox>("subject");
    QTest::keyClicks(subject, "Only");
    QTest::keyClicks(user.find<QComboBox>("format"), "SVG");
    user.press_button("Save");
    user.choose_file(user.scratch("review.svg"));
    const QString svg = file_bytes(user.scratch("review.svg"));
    QVERIFY(svg.contains(">dilation 1 → 2<") && svg.contains("unchanged layers") &&
            !svg.contains(">head<"));
  }
};

const bool glance_suite = suite<GlanceTest>();

}  // namespace twinlens

#include "glance_test.moc"
