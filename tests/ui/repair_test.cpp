// Repairing a candidate in the window.
#include <QtWidgets>
#include <fstream>

#include "core/report/report_json.h"
#include "core/results/ranking.h"
#include "tests/ui/driver.h"

namespace twinlens {
namespace {

class RepairTest : public QObject {
  Q_OBJECT

 private slots:
  void init() { QSettings().clear(); }

  void the_saved_file_opens_as_another_candidate() {
    Driver user("labelled");
    user.press("Ctrl+Shift+D");
    QTest::keyClick(user.find<QComboBox>("repair_aim"), Qt::Key_Down);
    user.find<QDoubleSpinBox>("repair_target")->setValue(70);
    user.press_button("Start");
    auto* steps = user.find<QTreeWidget>("repair_steps");
    QVERIFY(steps->topLevelItemCount() > 2);
    QCOMPARE(steps->topLevelItem(1)->text(0), "New ranges");
    QCOMPARE(steps->currentIndex().row(), steps->topLevelItemCount() - 1);

    auto* curve = user.find<QWidget>("repair_curve");
    QTest::mouseClick(curve, Qt::LeftButton, {}, curve->rect().bottomLeft());
    QCOMPARE(steps->currentIndex().row(), 0);
    user.click_row(steps, 1);
    user.press_button("Save");
    user.choose_file(user.scratch("fixed.pt2"));
    QVERIFY2(user.find<QLabel>("repair_status")->text().startsWith("fixed.pt2 takes the output"),
             qPrintable(user.find<QLabel>("repair_status")->text()));
    user.press_button("Close");
    QCOMPARE(user.outline().report->candidates.size(), 2);
    QVERIFY(user.verdict_text().startsWith("fixed.pt2"));
    const double db = sortable_db(worst_output(user.outline().comparison())).value_or(0);
    QVERIFY(db > expected("labelled/output") + 15);
    QVERIFY(db < 60);  // The later steps were left out.
  }

  void error_that_is_spread_has_a_fix_to_try_and_leads_to_a_repair() {
    Driver user("spread");
    user.trigger(&Commands::diagnose);
    user.press_button("Diagnose");
    const auto measures = [&](const char* key) {
      const double db = sortable_db(worst_output(user.outline().comparison())).value_or(0);
      return std::abs(db - expected(key)) < 0.1;
    };
    QTest::mouseClick(user.find<QPushButton>("try_fix"), Qt::LeftButton);
    user.settle();
    QVERIFY(measures("spread/in_eight_bits"));
    QVERIFY2(user.verdict_text().contains("requantize 9 tensors with 8 bits"),
             qPrintable(user.verdict_text()));
    user.press("Ctrl+Z");
    QVERIFY(measures("spread/output"));
    user.press_button("Repair…");
    QVERIFY(user.find<QComboBox>("repair_aim")->isVisible());
  }

  void spread_error_with_no_measured_fix_offers_a_repair_on_its_card() {
    Driver user("spread");
    user.trigger(&Commands::diagnose);
    user.press_button("Diagnose");
    Report report = *user.outline().report;
    report.candidates[0].diagnosis.findings[0].fix.reset();
    std::ofstream(user.scratch("report.json")) << report_json(report);
    user.open(OpenRequest::of({user.scratch("report.json")}));
    QCOMPARE(user.find<QPushButton>("try_fix")->text(), "Repair…");
    QTest::mouseClick(user.find<QPushButton>("try_fix"), Qt::LeftButton);
    user.settle();
    QVERIFY(user.find<QComboBox>("repair_aim")->isVisible());
  }

  void too_few_samples_are_named() {
    Driver user("clipped");
    user.trigger(&Commands::repair);
    user.press_button("Start");
    QVERIFY(user.find<QLabel>("repair_status")->text().contains("needs at least 8"));
  }
};

const bool repair_is_registered = suite<RepairTest>();

}  // namespace
}  // namespace twinlens

#include "repair_test.moc"
