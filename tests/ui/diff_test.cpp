// Changes, manual pairs, several candidates and samples, in the window.
#include <QtWidgets>

#include <QSignalSpy>
#include "core/text/pair_table.h"
#include "tests/ui/driver.h"
#include "ui/session/recovery.h"
#include "ui/window/panels/chart_view.h"

namespace twinlens {
namespace {

std::size_t unmatched(Driver& user) {
  return user.outline().comparison().structure.unmatched[Reference].size();
}

class DiffTest : public QObject {
  Q_OBJECT

 private slots:
  void init() { QSettings().clear(); }

  void changes_are_listed_and_the_rest_folds() {
    Driver user("edited", false);
    user.show_panel(user.panels().changes);
    auto* table = user.find<QTableView>("changes");
    QVERIFY(table->model()->index(0, 2).data().toString().contains("dilation 1 → 2"));
    user.click_row(table, 1);
    QVERIFY(user.inspector_text().contains("only in the candidate"));
    QVERIFY(user.banner_text().contains("only sampled"));
    user.press_button("Compare All Weights");
    QVERIFY(user.banner_text().isEmpty());
    QVERIFY(user.commands().colour_by(ColourBy::Weight)->isEnabled());
    const std::size_t placements = user.scene().drawing().placements.size();
    user.trigger(&Commands::fold_unchanged);
    QVERIFY(user.scene().drawing().placements.size() < placements);
    QVERIFY(user.placement(user.item("stem.0")).item == user.item("stem.0"));
  }

  void a_replaced_operator_stands_opposite_its_successor() {
    Driver user("replaced", false);
    const Block& block = user.outline().blocks[user.item("1/relu → tanh").index];
    QVERIFY(block.sides[Reference] && block.sides[Candidate] &&
            block.kind == Block::Kind::Unmatched);
    QCOMPARE(user.scene().drawing().width, user.placement(user.item("0")).area.width);
  }

  void pairing_is_undone_and_saved() {
    Driver user("replaced");
    QCOMPARE(unmatched(user), 1);
    user.press("Ctrl+P");
    user.press_button("Pair");
    QCOMPARE(unmatched(user), 0);
    QVERIFY(user.window.isWindowModified());
    user.press("Ctrl+Z");
    QCOMPARE(unmatched(user), 1);
    QVERIFY(!user.window.isWindowModified());
    user.press("Ctrl+Y");
    user.click(user.item("2"));
    user.trigger(&Commands::unpair);
    user.press("Ctrl+S");
    user.choose_file(user.scratch("saved.json"));

    Driver colleague;
    colleague.drop({user.scratch("saved.json")});
    colleague.trigger(&Commands::run);
    QCOMPARE(colleague.outline()
                 .model(Candidate)
                 .nodes[colleague.outline().comparison().structure.unmatched[Candidate].at(0)]
                 .module,
             "2");
    QCOMPARE(unmatched(colleague), 1);
  }

  void unsaved_work_outlives_the_program() {
    const QTemporaryDir data;
    for (const bool is_first : {true, false}) {
      Driver user;
      qputenv("XDG_DATA_HOME", data.path().toLocal8Bit());
      user.open(fixture_pair("replaced", false));
      if (is_first) {
        user.workspace().session.set_note(0, "mine");
        user.press("Ctrl+P");
        user.press_button("Pair");
        QTRY_VERIFY(!recover_unsaved(user.workspace().models.files())
                         .value_or(UnsavedWork())
                         .pairings.empty());
      }
      QCOMPARE(user.scene().note_on(0), "mine");
      QCOMPARE(unmatched(user), 0);
      QVERIFY(user.window.isWindowModified());
    }
  }

  void candidates_are_named_tabled_and_overlaid() {
    Driver user("residual");
    user.drop({fixture("clipped/candidate.pt2")});
    user.trigger(&Commands::run);
    user.trigger(&Commands::name_models);
    user.window.findChildren<QLineEdit*>("name").at(1)->setText("healthy");
    user.press_button("OK");
    user.show_panel(user.panels().pairs);
    const QAbstractItemModel* table = user.find<QTableView>("pairs")->model();
    QCOMPARE(table->headerData(sqnr_column + 1, Qt::Horizontal).toString(), "healthy");
    const QModelIndex head = table->match(table->index(0, 0), Qt::DisplayRole, "head").at(0);
    QCOMPARE(head.siblingAtColumn(sqnr_column).data().toString(), expected_db("clipped/output"));
    QCOMPARE(head.siblingAtColumn(sqnr_column + 1).data().toString(),
             expected_db("residual/output"));
    QVERIFY(user.find<ChartView>("depth")->chart()->readout(99).contains(
        "healthy " + expected_db("residual/output")));
  }

  void swapping_the_models_keeps_their_names_and_the_engine() {
    Driver user;
    OpenRequest request = fixture_pair("residual", false);
    request.study = {.names = {"float", "int8"}, .quantized_engine = available_engines().back()};
    user.open(request);
    user.trigger(&Commands::swap_models);
    QCOMPARE(user.outline().model(Reference).path, request.files[1].string());
    QCOMPARE(user.outline().model(Reference).name, "int8");
    QCOMPARE(user.workspace().models.setup().study.quantized_engine,
             request.study.quantized_engine);
  }

  void enter_accepts_every_dialog() {
    Driver user("clipped");
    user.click(user.item("head"));
    for (const Driver::Command command :
         {&Commands::choose_samples, &Commands::set_bands, &Commands::name_models, &Commands::pair,
          &Commands::requantize, &Commands::export_mlir, &Commands::export_file}) {
      user.trigger(command);
      auto* dialog = user.find<QDialog>();
      const QSignalSpy accepted(dialog, &QDialog::accepted);
      QTest::keyClick(dialog, Qt::Key_Return);
      QVERIFY2(accepted.count() == 1, qPrintable((user.commands().*command)->text()));
      for (QDialog* next : user.window.findChildren<QFileDialog*>()) next->reject();
      user.settle();
    }
  }

  void a_quantized_reference_can_be_swapped() {
    Driver user;
    user.open({{fixture("residual/candidate.pt2"), fixture("residual/reference.pt2")}});
    user.press_button("Swap Them");
    QVERIFY(user.outline().model(Reference).quantizers.empty());
    QVERIFY(user.banner_text().isEmpty());
    user.follow("figures", "changes");
    const int rows = user.find<QTableView>("changes")->model()->rowCount();
    QVERIFY(user.inspector_text().contains(QString(" %1 changes").arg(rows)));
  }

  void a_list_of_nodes_narrows() {
    Driver user("residual", false);
    user.trigger(&Commands::pair);
    user.find<QLineEdit>("find_reference")->setText("head");
    QCOMPARE(user.find<QComboBox>("reference_node")->count(), 1);
    QVERIFY(user.find<QComboBox>("reference_node")->currentText().startsWith("head/"));
    user.find<QLineEdit>("find_reference")->setText("stem.2");
    QCOMPARE(user.find<QComboBox>("reference_node")->currentText(), "stem.2/relu_");
    user.find<QLineEdit>("find_reference")->setText("stem.2x");
    QCOMPARE(user.find<QComboBox>("reference_node")->count(), 0);
    const QSignalSpy accepted(user.find<QDialog>(), &QDialog::accepted);
    user.press_button("Pair");
    QVERIFY(accepted.isEmpty());
  }

  void random_samples_are_labelled() {
    Driver user("llama", false);
    user.press("Ctrl+I");
    user.find<QComboBox>("origin")->setCurrentIndex(2);
    user.find<QDoubleSpinBox>("count")->setValue(2);
    user.press_button("OK");
    user.trigger(&Commands::run);
    QVERIFY(user.inspector_text().contains("2 random samples") &&
            user.banner_text().contains("random"));
  }
};

const bool diff_is_registered = suite<DiffTest>();

}  // namespace
}  // namespace twinlens

#include "diff_test.moc"
