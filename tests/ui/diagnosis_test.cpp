// From a low SQNR to its cause and a fix, in the window.
#include <QtWidgets>

#include "core/diagnose/reuse.h"
#include "core/repair/changes.h"
#include "core/text/finding_text.h"
#include "core/text/wording.h"
#include "tests/ui/driver.h"
#include "ui/window/dialogs/heat_maps.h"
#include "ui/window/panels/chart_view.h"

namespace twinlens {
namespace {

void diagnose(Driver& user) {
  user.press("Ctrl+D");
  user.press_button("Diagnose");
}

std::string first_message(const Comparison& comparison) {
  return finding_message(comparison.diagnosis.findings.at(0), comparison.structure);
}

QString output_of(Driver& user) {
  return QString::fromStdString(headline(worst_output(user.outline().comparison())));
}

QByteArray picture_of(Driver& user) {
  export_file(user.scene(), {.expand_all = true}, user.scratch("a.svg"));
  return file_bytes(user.scratch("a.svg"));
}

class DiagnosisTest : public QObject {
  Q_OBJECT

 private slots:
  void init() { QSettings().clear(); }

  void a_finding_leads_to_its_node_and_its_fix() {
    Driver user("clipped");
    diagnose(user);
    user.press_button("Why?");
    QVERIFY(user.cards_text().contains("clips"));
    QVERIFY(user.cards_text().contains(expected_db("clipped/bypassed")));
    user.workspace().selection.select({});
    user.follow("place", "body.0.first.0");
    QCOMPARE(user.selected(), "body.0.first.0");
    QVERIFY(user.inspector_text().contains("Local SQNR") &&
            user.inspector_text().contains("Clipped"));

    user.follow("why", "What if");
    QCOMPARE(output_of(user), expected_db("clipped/bypassed"));
    QVERIFY(user.verdict_text().contains("Hypothetical figures: bypass body.0.first.0:output"));
    export_file(user.scene(), {}, user.scratch("a.svg"));
    QVERIFY(file_bytes(user.scratch("a.svg")).contains("Hypothetical"));
    user.press("Ctrl+Z");
    QCOMPARE(output_of(user), expected_db("clipped/output"));
    QVERIFY(!user.verdict_text().contains("Hypothetical") && user.cards_text().contains("clipped"));
    user.press("Ctrl+Shift+Z");
    QCOMPARE(output_of(user), expected_db("clipped/bypassed"));
    user.press_button("End the what-if");
    QCOMPARE(output_of(user), expected_db("clipped/output"));
  }

  void a_tied_weight_is_pinned_on_each_of_its_layers() {
    Driver user("tied");
    QCOMPARE(user.outline().findings_on(user.item("table")), std::set<std::size_t>{0});
    QCOMPARE(user.outline().findings_on(user.item("head")), std::set<std::size_t>{0});
    QVERIFY(user.outline().findings_on(user.item("body.0")).empty());
  }

  void trying_a_fix_gives_what_it_promised() {
    Driver user("clipped");
    diagnose(user);
    const Fix fix = user.outline().comparison().diagnosis.findings.at(0).fix.value_or(Fix());
    QTest::mouseClick(user.find<QPushButton>("try_fix"), Qt::LeftButton);
    user.settle();
    QVERIFY(user.outline().comparison().structure.changes == fix.changes);
    QCOMPARE(output_of(user).toStdString(), sqnr_text(fix.output));
    QVERIFY(std::abs(sortable_db(fix.output) - expected("clipped/bypassed")) < 3);
  }

  void what_ifs_add_up() {
    Driver user("clipped");
    const auto output_db = [&] { return output_of(user).chopped(3).toDouble(); };
    user.click(user.item("body.0.first.0"));
    user.trigger(&Commands::requantize);
    user.find<QDoubleSpinBox>("bits")->setValue(16);
    user.find<QDoubleSpinBox>("high")->setValue(50);
    user.press_button("Run");
    QVERIFY(std::abs(output_db() - expected("clipped/bypassed")) < 1);
    user.click(user.item("body"));
    user.trigger(&Commands::keep_in_float);
    QCOMPARE(user.outline().comparison().structure.changes.size(), 2);
    QVERIFY(output_db() > expected("clipped/bypassed"));
    user.trigger(&Commands::run);
    QCOMPARE(output_of(user), expected_db("clipped/output"));
  }

  void cards_show_what_a_what_if_changes() {
    Driver user("clipped");
    const qsizetype in_int8 = picture_of(user).count(">int8 ");
    QVERIFY(in_int8 > 0);
    user.click(user.item("body.0.first.0"));
    user.trigger(&Commands::bypass);
    QCOMPARE(picture_of(user).count(">bypassed<"), 1);
    QCOMPARE(picture_of(user).count(">int8 "), in_int8);
    user.trigger(&Commands::undo);
    user.trigger(&Commands::keep_in_float);
    QCOMPARE(picture_of(user).count(">in float<"), 1);
    QCOMPARE(picture_of(user).count(">int8 "), in_int8 - 1);
    user.trigger(&Commands::undo);
    QVERIFY(!picture_of(user).contains("in float") && !picture_of(user).contains("bypassed"));
  }

  void a_finding_floats_the_layer_that_reads_its_quantizer() {
    Driver user("clipped");
    diagnose(user);
    QVERIFY(user.window.isWindowModified());
    user.press_button("Why?");
    user.follow("why", "the layer that reads it");
    QCOMPARE(changes_text(user.outline().comparison().structure.changes),
             "keep body.0.second.0 in float");
    QVERIFY(std::abs(output_of(user).chopped(3).toDouble() - expected("clipped/bypassed")) < 3);
  }

  void a_what_if_keeps_the_warning_of_its_diagnosis() {
    Driver user("clipped");
    user.workspace().analysis.diagnose({.depth = Depth::Sensitivity, .sweep_limit = 1});
    user.settle();
    user.press_button("Why?");
    user.follow("why", "What if it were bypassed");
    QVERIFY(user.banner_text().contains("only 20 output values"));
    user.click(user.item("body.0.first.0"));
    QVERIFY(user.inspector_text().contains(
        "Quantizer of the result body.0.first.0:output What if: bypassed"));
    QVERIFY(user.inspector_text().contains("0001.pt"));
  }

  void a_diagnosis_outlives_other_weights_and_other_candidates() {
    Driver user("clipped");
    diagnose(user);
    const std::string message = first_message(user.outline().comparison());
    const auto first = [&] { return first_message(user.outline().report->candidates[0]); };
    user.workspace().what_ifs.apply({Requantize{"conv2d.weight", 4},
                                     Requantize{"quantize_per_tensor", 3}, KeepInFloat{"head"}});
    user.settle();
    QCOMPARE(first(), message);
    QVERIFY(!user.outline().pair_figures(user.item("head").index).drop_db);
    user.trigger(&Commands::undo);
    user.drop({fixture("residual/candidate.pt2")});
    QCOMPARE(output_of(user), expected_db("residual/output"));
    QCOMPARE(first(), message);
    diagnose(user);
    QCOMPARE(first(), message);
    QVERIFY(sqnr_at(user.outline().report->candidates[0].diagnosis.sensitivity.baseline, 0));
  }

  void undoing_loses_no_later_diagnosis() {
    Driver user("clipped");
    user.click(user.item("body.0.first.0"));
    user.trigger(&Commands::bypass);
    diagnose(user);
    user.trigger(&Commands::undo);
    QVERIFY(!user.outline().comparison().diagnosis.took_extra_runs());
    user.trigger(&Commands::redo);
    QVERIFY(user.outline().comparison().diagnosis.took_extra_runs());
    QCOMPARE(output_of(user), expected_db("clipped/output"));
  }

  void a_what_if_is_held_against_the_files_as_they_are() {
    namespace fs = std::filesystem;
    Driver user;
    fs::copy(fixture("residual"), user.scratch("pair"), fs::copy_options::recursive);
    const fs::path folder = fs::current_path();
    fs::current_path(user.scratch(""));
    user.open(OpenRequest::of({"pair/reference.pt2", "pair/candidate.pt2"}, "pair/inputs", true));
    user.workspace().exporter.save(user.scratch("report.json"), {});
    user.settle();
    fs::current_path(folder);
    user.open({{user.scratch("report.json")}});
    QCOMPARE(output_of(user), expected_db("residual/output"));

    fs::copy(fixture("clipped") / "candidate.pt2", user.scratch("pair"),
             fs::copy_options::overwrite_existing);
    user.click(user.item("body.0.first.0"));
    user.trigger(&Commands::bypass);
    QVERIFY2(user.verdict_text().contains("from " + expected_db("clipped/output") + " to " +
                                          expected_db("clipped/bypassed")),
             qPrintable(user.verdict_text()));

    const Report before = *user.outline().report;
    fs::remove(user.scratch("pair/inputs/0001.pt"));
    fs::copy(user.scratch("pair/inputs/0000.pt"), user.scratch("pair/inputs/0001.pt"));
    user.trigger(&Commands::keep_in_float);
    QVERIFY(!have_same_origin(before, *user.outline().report));
    QVERIFY(have_same_origin(*user.workspace().history.baseline(), *user.outline().report));
  }

  void quantizers_are_listed_and_charted() {
    Driver user("clipped");
    diagnose(user);
    user.show_panel(user.panels().quantizers);
    auto* table = user.find<QTableView>("quantizers");
    QCOMPARE(table->model()->index(0, 0).data().toString(), "body.0.first.0:output");
    user.click_row(table, 0);
    QCOMPARE(user.selected(), "body.0.first.0");
    export_file(user.scene(), {.subject = Subject::Values, .name = "body.0.first.0"},
                user.scratch("a.svg"));
    QVERIFY(file_bytes(user.scratch("a.svg")).contains("clipped"));
    user.find<QWidget>("inspector")->findChild<QTabBar*>()->setCurrentIndex(3);
    QVERIFY(user.find<ChartView>("histogram")->chart()->readout(7).startsWith("channel 7: "));
    user.colour_by(ColourBy::Local);
    QVERIFY(user.find<ChartView>("depth")->chart()->readout(3).contains("local"));
  }

  void heat_maps_show_pytorchs_values() {
    Driver user("clipped");
    user.click(user.item("head"));
    user.follow("details", "sample 2");
    auto* maps = user.find<HeatMaps>();
    for (int step = 0; step < 10; ++step) {
      QTest::keyClick(maps, Qt::Key_Left);
      QTest::keyClick(maps, Qt::Key_Up);
    }
    const QString readout = user.find<QLabel>("readout")->text();
    QVERIFY(readout.startsWith("Row 0, column 0: reference "));
    QVERIFY(std::abs(readout.section(' ', 5, 5).chopped(1).toDouble() -
                     expected("clipped/first_logit_of_second_sample")) < 1e-4);
    user.find<QSpinBox>("sample")->setValue(3);
    user.settle();
    QVERIFY(maps->accessibleDescription() != readout);
  }

  void a_recipe_is_tried_and_exported() {
    Driver user("clipped");
    user.trigger(&Commands::diagnose);
    user.find<QCheckBox>("search_recipe")->setChecked(true);
    user.press_button("Diagnose");
    QVERIFY(user.find<ChartView>("recipe")->isVisible());
    const Recipe recipe = user.outline().comparison().diagnosis.recipe.value_or(Recipe());
    QVERIFY(recipe.reached);
    QVERIFY(user.find<QLabel>("recipe_links")->isVisible());
    user.follow("findings", "Export as Python");
    user.choose_file(user.scratch("recipe.py"));
    QVERIFY(file_bytes(user.scratch("recipe.py")).contains("body.0.second.0"));
    user.follow("findings", "Try it");
    QCOMPARE(output_of(user).toStdString(), sqnr_text(recipe.result.output));
  }

  void a_diagnosis_outlives_a_what_if_a_save_and_a_run() {
    Driver user("clipped");
    user.trigger(&Commands::diagnose);
    QTest::keyClick(user.find<QComboBox>("depth_of_diagnosis"), Qt::Key_Return);
    user.settle();
    const std::string message = first_message(user.outline().comparison());
    user.press_button("Why?");
    user.follow("why", "What if it were bypassed");
    QVERIFY(user.find<QTextBrowser>("findings")->toPlainText().contains("without the what-if"));
    user.trigger(&Commands::save);
    user.choose_file(user.scratch("report.json"));

    user.open({{user.scratch("report.json")}});
    QCOMPARE(first_message(user.outline().comparison()), message);
    user.click(user.item("head"));
    user.trigger(&Commands::show_tensors);
    QVERIFY(user.find<QLabel>("readout")->text().startsWith("Row "));
    user.find<QDialog>()->close();
    user.press_button("End the what-if");
    QCOMPARE(output_of(user), expected_db("clipped/output"));
    QCOMPARE(first_message(user.outline().comparison()), message);
    QVERIFY(!user.window.isWindowModified());

    user.trigger(&Commands::run);
    QCOMPARE(user.outline().comparison().diagnosis.sensitivity.samples, 0);
    QVERIFY(user.workspace().models.report_path().empty());
    user.trigger(&Commands::undo);
    QCOMPARE(first_message(user.outline().comparison()), message);
  }

  void an_outlier_leaves_colour_for_the_rest() {
    std::vector<float> values(1000, 1);
    values[0] = -200;
    const ValueScale scale = ValueScale::of({values});
    QCOMPARE(scale.share_of(-200), -1.0F);
    QVERIFY(scale.share_of(1) > 0.1);
    QCOMPARE(scale.value_at(scale.share_of(7)), 7.0F);
  }

  void a_module_is_exported_as_mlir() {
    Driver user("residual", false);
    user.click(user.item("body.1"));
    user.trigger(&Commands::export_mlir);
    user.find<QComboBox>("mlir_part")->setCurrentIndex(1);
    user.press_button("Save");
    user.choose_file(user.scratch("part.mlir"));
    QCOMPARE(file_bytes(user.scratch("part.mlir")).count("torch.aten.conv2d"), 2);
  }
};

const bool diagnosis_is_registered = suite<DiagnosisTest>();

}  // namespace
}  // namespace twinlens

#include "diagnosis_test.moc"
