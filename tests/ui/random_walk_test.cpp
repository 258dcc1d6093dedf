// Seeded random actions, many of them in the middle of a job. TWINLENS_WALK says how many, and
// TWINLENS_SEED which.
#include <QtWidgets>

#include "tests/ui/driver.h"
#include "ui/window/dialogs/form_dialog.h"

namespace twinlens {
namespace {

class Walker {
 public:
  explicit Walker(Driver& user) : user_(user) {}

  void act() {
    answer_dialogs();
    const int kind = random_.bounded(100);
    if (kind < 45) {
      command();
    } else if (kind < 70) {
      click();
    } else if (kind < 85) {
      QTest::keyClick(&user_.graphs(),
                      any(std::array{Qt::Key_Up, Qt::Key_Down, Qt::Key_Left, Qt::Key_Right,
                                     Qt::Key_Return, Qt::Key_End, Qt::Key_Escape}));
    } else if (kind < 88) {
      user_.workspace().loader.open(fixture_pair(any(names), random_.bounded(2) == 0));
    } else if (kind < 89) {
      user_.workspace().loader.add_candidates({fixture(any(names)) / "candidate.pt2"});
    } else if (kind < 92) {
      QTest::keyClick(user_.find<QComboBox>("candidate"),
                      any(std::array{Qt::Key_Up, Qt::Key_Down}));
    } else {
      user_.settle();
    }
  }

  // Forms may be accepted; nothing is written.
  void answer_dialogs() {
    for (QDialog* dialog : user_.window.findChildren<QDialog*>(Qt::FindDirectChildrenOnly)) {
      if (dialog->isVisible()) {
        dialog->done(dynamic_cast<FormDialog*>(dialog) != nullptr ? random_.bounded(2) : 0);
      }
    }
    for (QDialog* dialog : user_.window.findChildren<QFileDialog*>()) dialog->reject();
  }

 private:
  static constexpr std::array names{"residual", "clipped", "edited",
                                    "replaced", "mixture", "markup"};

  template <typename Items>
  Items::value_type any(const Items& items) {
    return items[random_.bounded(static_cast<int>(items.size()))];
  }

  void command() {
    QAction* action = any(user_.commands().all());
    if (action != user_.commands().quit) action->trigger();
  }

  void click() {
    QList<QWidget*> targets{user_.graphs().viewport(),
                            user_.find<QWidget>("depth"),
                            user_.find<QWidget>("overview"),
                            user_.find<QWidget>("next_step"),
                            user_.find<QWidget>("show_place"),
                            user_.find<QAbstractScrollArea>("block_map")->viewport()};
    for (auto* button : user_.window.statusBar()->findChildren<QToolButton*>()) targets << button;
    for (auto* button : user_.panels().findings.findChildren<QPushButton*>()) targets << button;
    for (const auto* view : user_.window.findChildren<QAbstractItemView*>()) {
      targets << view->viewport();
    }
    for (auto* tabs : user_.window.findChildren<QTabBar*>()) targets << tabs;
    targets.removeIf(
        [](const QWidget* each) { return !each->isVisible() || each->rect().isEmpty(); });
    QWidget* target = random_.bounded(2) == 0 ? targets[0] : any(targets);
    QTest::mouseClick(target, Qt::LeftButton, {},
                      {random_.bounded(target->width()), random_.bounded(target->height())});
  }

  Driver& user_;
  QRandomGenerator random_{static_cast<quint32>(qEnvironmentVariableIntValue("TWINLENS_SEED")) + 1};
};

class RandomWalkTest : public QObject {
  Q_OBJECT

 private slots:
  void init() { QSettings().clear(); }

  void the_window_survives() {
    const int steps = qEnvironmentVariableIsSet("TWINLENS_WALK")
                          ? qEnvironmentVariableIntValue("TWINLENS_WALK")
                          : 600;
    Driver user("clipped");
    Walker walker(user);
    for (int step = 0; step < steps; ++step) {
      walker.act();
      QCoreApplication::processEvents();
      if (const auto item = user.workspace().selection.item()) {
        QVERIFY(item->index <
                (item->is_group ? user.outline().groups.size() : user.outline().blocks.size()));
      }
    }
    walker.answer_dialogs();
    user.open(fixture_pair("residual"));
    user.workspace().selection.select({});
    QVERIFY(user.inspector_text().contains(expected_db("residual/output")));
  }
};

const bool random_walk_is_registered = suite<RandomWalkTest>();

}  // namespace
}  // namespace twinlens

#include "random_walk_test.moc"
