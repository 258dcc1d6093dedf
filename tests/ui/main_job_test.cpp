// Open, run, look, and what happens when that goes wrong.
#include <QAbstractItemModelTester>
#include <QSignalSpy>
#include <QtWidgets>

#include <algorithm>
#include "core/text/pair_table.h"
#include "tests/ui/driver.h"
#include "ui/window/panels/chart_view.h"

namespace twinlens {

class MainJobTest : public QObject {
  Q_OBJECT

 private slots:
  void init() { QSettings().clear(); }

  void opens_by_menu_runs_and_shows_pytorchs_figures() {
    Driver user;
    QVERIFY(user.find<QWidget>("start_page")->isVisible());
    QVERIFY(!user.commands().run->isEnabled());
    user.press("Ctrl+O");
    user.choose_file(fixture("residual/reference.pt2"));
    user.trigger(&Commands::add_candidate);
    user.choose_file(fixture("residual/candidate.pt2"));
    user.trigger(&Commands::choose_samples);
    QVERIFY(user.find<QDialog>()->findChild<QLabel*>()->text().contains("float32 2×3×12×12"));
    user.press_button("Folder");
    user.choose_file(fixture("residual/inputs"));
    user.press_button("OK");
    QVERIFY(!user.inspector_text().contains("dB"));
    user.press("F5");
    QVERIFY(user.inspector_text().contains("3 samples"));
    QVERIFY(user.inspector_text().contains(expected_db("residual/output")));

    user.click(user.item("stem.0"), Candidate);
    const QString text = user.inspector_text();
    QVERIFY2(text.contains("SQNR " + expected_db("residual/layers/stem.0/sqnr_db")),
             qPrintable(text));
    QVERIFY(text.contains("Weight SQNR " + expected_db("residual/layers/stem.0/weight_db")));
    QVERIFY(text.contains(QString::number(expected("residual/layers/stem.0/cosine"), 'f', 5)));
    QVERIFY(text.contains("float32 8×3×3×3 int8 8×3×3×3"));
    QVERIFY(text.contains("float32 2×8×12×12"));
    QVERIFY(text.contains("networks.py:"));
    QVERIFY(text.contains("self.stem(x)"));
    QVERIFY(user.find<ChartView>("histogram")->chart()->title().startsWith("Values of stem.0"));
  }

  void the_example_shows_its_flaw() {
    Driver user;
    user.press_button("Try the Example");
    QVERIFY(user.verdict_text().contains("The SQNR drops most at stage2.conv1"));
    QTest::mouseClick(user.find<QToolButton>("show_place"), Qt::LeftButton);
    user.settle();
    QCOMPARE(user.selected(), "stage2.conv1");
  }

  void opens_onnx_files() {
    Driver user;
    user.drop(
        {fixture("residual/float.onnx"), fixture("residual/qdq.onnx"), fixture("residual/inputs")});
    QVERIFY2(user.inspector_text().contains(expected_db("residual/onnx_output")),
             qPrintable(user.inspector_text()));
    QVERIFY(user.outline().comparison().structure.unmatched[Reference].empty());
  }

  void opens_what_is_dropped() {
    Driver user;
    user.drop({fixture("residual/reference.pt2")});
    QVERIFY(user.outline().is_alone());
    user.drop({fixture("residual/candidate.pt2"), fixture("residual/inputs")});
    QVERIFY(user.inspector_text().contains(expected_db("residual/output")));
  }

  void the_table_is_worst_first_and_shares_the_selection() {
    Driver user("residual");
    user.show_panel(user.panels().pairs);
    auto* table = user.find<QTableView>("pairs");
    const QAbstractItemModelTester tester(table->model());
    const auto figures = [&] {
      std::vector<double> result;
      for (int row = 0; row < table->model()->rowCount(); ++row) {
        result.push_back(
            table->model()->index(row, sqnr_column).data().toString().chopped(3).toDouble());
      }
      return result;
    };
    QVERIFY(figures().size() > 10 && std::ranges::is_sorted(figures()));
    user.click_row(table, 1);
    QCOMPARE(user.selected(), table->model()->index(1, 0).data().toString());
    QVERIFY(user.is_in_view(user.item(user.selected().toStdString())));
    table->sortByColumn(sqnr_column, Qt::DescendingOrder);
    QVERIFY(std::ranges::is_sorted(figures(), std::greater()));
    user.click(user.item("head"));
    QCOMPARE(table->selectionModel()->selectedRows().value(0).data().toString(), "head");
  }

  void hovering_and_selecting_mark_the_counterpart() {
    Driver user("residual");
    const QImage plain = user.pane(Candidate);
    QTest::mouseMove(user.graphs().viewport(), user.point_on(user.item("stem.0")));
    const QImage hovered = user.pane(Candidate);
    QVERIFY(hovered != plain);
    user.click(user.item("stem.0"));
    QVERIFY(user.pane(Candidate) != hovered);
  }

  void both_panes_pan_and_zoom_together() {
    Driver user("residual");
    const Item stem = user.item("stem.0");
    const QPoint before = user.point_on(stem);
    const QPoint apart = user.point_on(stem, Candidate) - before;
    QWidget* surface = user.graphs().viewport();
    QTest::mousePress(surface, Qt::LeftButton, {}, {20, 200});
    QTest::mouseMove(surface, {20, 170});
    QTest::mouseRelease(surface, Qt::LeftButton, {}, {20, 170});
    QCOMPARE(user.point_on(stem), before - QPoint(0, 30));
    QVERIFY(user.selected().isEmpty());

    const double zoom = user.graphs().camera().zoom();
    const QPoint pointer = user.point_on(stem, Candidate);
    QWheelEvent wheel(pointer, pointer, {}, {0, 240}, {}, Qt::ControlModifier, Qt::NoScrollPhase,
                      false);
    QApplication::sendEvent(surface, &wheel);
    QVERIFY(user.graphs().camera().zoom() > zoom);
    QVERIFY(std::abs(user.point_on(stem, Candidate).y() - pointer.y()) <= 1);
    QCOMPARE(user.point_on(stem, Candidate) - user.point_on(stem), apart);
  }

  void a_run_can_be_cancelled() {
    Driver user("llama", false);
    const QString banner = user.banner_text();
    user.commands().run->trigger();
    user.trigger(&Commands::cancel);
    user.workspace().jobs.models.wait();
    user.settle();
    QCOMPARE(user.outline().report->samples, 0);
    QCOMPARE(user.banner_text(), banner);
    const QSignalSpy progress(&user.workspace().jobs.models, &JobRunner::progressed);
    user.trigger(&Commands::run);
    QVERIFY(!progress.isEmpty());
    QVERIFY(user.inspector_text().contains(expected_db("llama/output")));
  }

  void bad_input_leaves_the_window_as_it_was() {
    Driver user("residual");
    const QString before = user.inspector_text();
    user.open({{fixture("residual/reference.pt2"), fixture("missing.pt2")}});
    QVERIFY(user.banner_text().contains("missing.pt2: no such file"));
    user.drop({fixture("expected.json")});
    QVERIFY(user.banner_text().contains("not a Twinlens report"));
    user.drop({fixture("residual/wrong_inputs")});
    QVERIFY(user.banner_text().contains("has shape 2x3x11x12"));
    QCOMPARE(user.inspector_text(), before);
    user.trigger(&Commands::run);
    QVERIFY(user.banner_text().isEmpty());
    QCOMPARE(user.inspector_text(), before);
  }

  void one_model_alone_has_histograms() {
    Driver user;
    user.open({{fixture("residual/reference.pt2")}, true});
    QCOMPARE(user.scene().sides().size(), 1);
    user.click(user.item("stem.0"));
    QVERIFY(user.find<ChartView>("histogram")->chart() != nullptr);
    QVERIFY(!user.inspector_text().contains("SQNR"));
  }

  void the_right_pane_switches_between_candidates() {
    Driver user("residual");
    user.click(user.item("stem.0"));
    const QPoint place = user.point_on(user.item("stem.0"));
    user.drop({fixture("residual/reference.pt2")});
    user.trigger(&Commands::run);
    QVERIFY(user.inspector_text().contains("SQNR exact"));
    QTest::keyClick(user.find<QComboBox>("candidate"), Qt::Key_Up);
    user.settle();
    QVERIFY(user.inspector_text().contains(expected_db("residual/layers/stem.0/sqnr_db")));
    QCOMPARE(user.point_on(user.item("stem.0")), place);
  }
};

const bool main_job_suite = suite<MainJobTest>();

}  // namespace twinlens

#include "main_job_test.moc"
