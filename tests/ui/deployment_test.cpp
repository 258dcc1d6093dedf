// Checking a model as it is deployed, in the window.
#include <QtWidgets>

#include "core/results/ranking.h"
#include "tests/ui/driver.h"

namespace twinlens {
namespace {

// `choice` is the position in the dialog's list.
void deploy(Driver& user, int choice, const std::filesystem::path& dump = {}) {
  user.trigger(&Commands::check_deployment);
  for (int at = 0; at < choice; ++at) {
    QTest::keyClick(user.find<QComboBox>("deployment"), Qt::Key_Down);
  }
  if (!dump.empty()) QTest::keyClicks(user.find<QLineEdit>("dump"), path_text(dump));
  user.press_button("Run");
}

class DeploymentTest : public QObject {
  Q_OBJECT

 private slots:
  void init() { QSettings().clear(); }

  void a_dump_is_blamed_saved_and_reproduced() {
    const std::filesystem::path folder = fixture("residual");
    Driver user;
    user.open(OpenRequest::of({folder / "float.onnx"}, folder / "inputs"));
    deploy(user, 3, folder / "dump");
    QVERIFY2(user.verdict_text().startsWith("float.onnx on the device"),
             qPrintable(user.verdict_text()));
    QVERIFY(user.cards_text().contains("A kernel does not follow the file"));
    QVERIFY(user.inspector_text().contains("Device SQNR"));
    QVERIFY(std::abs(sortable_db(worst_output(user.outline().comparison())).value_or(0) -
                     expected("residual/on_device")) < 0.1);
    QVERIFY(!user.commands().keep_in_float->isEnabled() && !user.commands().diagnose->isEnabled());

    const QString cards = user.cards_text();
    user.press("Ctrl+S");
    user.choose_file(user.scratch("device.json"));
    user.open({{user.scratch("device.json")}});
    QCOMPARE(user.cards_text(), cards);
    user.press_button("Export a reproducer");
    user.choose_file(user.scratch("reproducer"));
    QVERIFY(exists(user.scratch("reproducer") / "model.onnx"));
    user.press("F5");
    QCOMPARE(user.cards_text(), cards);
  }

  void an_overflow_is_coloured_and_its_fix_tried() {
    const std::filesystem::path folder = fixture("overflowing");
    Driver user;
    user.open(OpenRequest::of({folder / "reference.pt2"}, folder / "inputs"));
    QVERIFY(!user.commands().colour_by(ColourBy::Headroom)->isEnabled());
    deploy(user, 0);
    QVERIFY2(user.cards_text().contains("Values overflow float16"), qPrintable(user.cards_text()));
    QCOMPARE(user.selected(), "norm/mul_1");
    QCOMPARE(user.scene().colouring->item_tone(user.item("norm/mul_1")), "bad");
    QCOMPARE(user.scene().colouring->item_tone(user.item("last")), "good");
    user.press_button("Try the fix");
    QVERIFY(sortable_db(worst_output(user.outline().comparison())) > 50);
    QVERIFY(user.commands().export_recipe_python->isEnabled());
  }

  void a_refusal_leaves_the_window_as_it_was() {
    Driver user("residual");
    const QString verdict = user.verdict_text();
    deploy(user, 2);
    QVERIFY(user.banner_text().contains("is not an ONNX file"));
    QCOMPARE(user.verdict_text(), verdict);
    QCOMPARE(user.workspace().models.files().size(), 2);
  }
};

const bool deployment_is_registered = suite<DeploymentTest>();

}  // namespace
}  // namespace twinlens

#include "deployment_test.moc"
