// Labels, metrics, changed answers and padding, in the window.
#include <QtWidgets>

#include "tests/ui/driver.h"

namespace twinlens {
namespace {

QString expected_accuracy() {
  return QString::number(100 * expected("labelled/accuracy"), 'g', 3) + '%';
}

void choose_labels(Driver& user) {
  user.press("Ctrl+M");
  QTest::keyClicks(user.find<QLineEdit>("labels"), path_text(fixture("labelled/labels.csv")));
  user.press_button("Run");
}

const Metric& first_metric(Driver& user) {
  return user.outline().comparison().measurements.metrics.at(0);
}

class MetricsTest : public QObject {
  Q_OBJECT

 private slots:
  void init() { QSettings().clear(); }

  void the_overview_names_the_output_once_above_its_metrics() {
    const Driver user("two_outputs");
    const QString text = user.inspector_text();
    QVERIFY2(text.count("Of output 0 (logits)") == 1, qPrintable(text));
    QVERIFY(text.indexOf("Of output 0 (logits)") < text.indexOf("Top-1 agreement"));
  }

  void labels_make_accuracy_lead_the_verdict() {
    Driver user("labelled");
    QVERIFY(!user.verdict_text().contains("accuracy"));
    choose_labels(user);
    QVERIFY2(user.verdict_text().contains("points of accuracy"), qPrintable(user.verdict_text()));
    QVERIFY(
        user.find<QWidget>("key_figure")->accessibleDescription().contains(expected_accuracy()));
    QVERIFY(user.inspector_text().contains("95% interval"));
    user.press("Ctrl+M");
    user.find<QCheckBox>("macro_f1")->click();
    user.press_button("Run");
    QVERIFY(user.verdict_text().contains("points of macro F1"));
    user.press("Ctrl+M");
    user.find<QCheckBox>("perplexity")->click();
    user.press_button("Run");
    QVERIFY(user.banner_text().contains("token ids"));
    QVERIFY(user.verdict_text().contains("points of macro F1"));
  }

  void an_example_shows_its_own_figures() {
    Driver user("labelled");
    choose_labels(user);
    const auto count = static_cast<int>(expected("labelled/changed"));
    user.follow("figures", QString("%1 changed answers").arg(count));
    auto* table = user.find<QTableView>("examples");
    QCOMPARE(table->model()->rowCount(), count);
    QCOMPARE(user.find<QTableView>("classes")->model()->rowCount(), 8);
    user.click_row(table, 0);
    QVERIFY(user.verdict_text().startsWith("On example"));
    table->setFocus();
    user.press("Down");
    user.press("Return");
    QVERIFY2(user.inspector_text().contains(expected_db("labelled/second_changed")),
             qPrintable(user.inspector_text()));
    QCOMPARE(table->model()->rowCount(), count);
    QCOMPARE(table->currentIndex().row(), 1);
    user.press_button("Show all examples");
    QVERIFY(user.inspector_text().contains(expected_db("labelled/output")));
    QVERIFY(user.verdict_text().contains("points of accuracy"));
  }

  void a_changed_picture_is_shown() {
    Driver user("edited");
    for (int at = 0; at < 24; ++at) {
      QImage picture(16, 16, QImage::Format_RGB32);
      picture.fill(QColor::fromHsv(at * 15, 255, 255));
      QVERIFY(QDir().mkpath(path_text(user.scratch("pictures"))));
      QVERIFY(picture.save(path_text(user.scratch("pictures")) + QString("/%1.png").arg(at)));
    }
    user.drop({user.scratch("pictures")});
    user.trigger(&Commands::run);
    user.show_panel(user.panels().examples);
    const QModelIndex first = user.find<QTableView>("examples")->model()->index(0, 0);
    QVERIFY(first.isValid());
    QTRY_VERIFY(!first.data(Qt::DecorationRole).value<QImage>().isNull());
    QCOMPARE(
        first.data(Qt::DecorationRole).value<QImage>().pixelColor(5, 5).rgb(),
        QColor::fromHsv(first.data().toString().section('.', 0, 0).toInt() * 15, 255, 255).rgb());
  }

  void a_diagnosis_and_its_what_ifs_go_by_the_metric() {
    Driver user("labelled");
    choose_labels(user);
    const double before = first_metric(user).candidate.value_or(1);
    user.trigger(&Commands::find_recipe);
    QCOMPARE(user.find<QComboBox>("objective")->currentText(), "Accuracy");
    user.press_button("Diagnose");
    QVERIFY2(user.cards_text().contains("With the fix, accuracy goes from"),
             qPrintable(user.cards_text()));
    QVERIFY(user.panels().recipe.chart().chart()->title().startsWith("Accuracy against"));
    user.press_button("Try the fix");
    QVERIFY(user.verdict_text().startsWith("With the what-if, accuracy goes from " +
                                           expected_accuracy()));
    QVERIFY(first_metric(user).candidate > before);
  }

  void the_warning_about_padding_offers_to_leave_it_out() {
    Driver user("padded");
    QVERIFY(user.banner_text().contains("of the tokens are padding"));
    QVERIFY(!user.banner_text().contains("--ignore-padding"));
    QVERIFY(expected_db("padded/output") != expected_db("padded/unpadded"));
    user.press_button("Ignore Padding");
    QVERIFY(user.banner_text().isEmpty());
    QVERIFY(user.commands().ignore_padding->isChecked());
    QVERIFY(user.inspector_text().contains(expected_db("padded/unpadded")));
  }
};

const bool metrics_is_registered = suite<MetricsTest>();

}  // namespace
}  // namespace twinlens

#include "metrics_test.moc"
