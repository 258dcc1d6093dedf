// What any desktop program owes its users, and keeping and sharing their work.
#include <QtWidgets>

#include <QSignalSpy>
#include <algorithm>
#include <utility>
#include "tests/ui/driver.h"
#include "ui/window/panels/chart_view.h"
#include "ui/window/shell/preferences.h"

namespace twinlens {
namespace {

namespace fs = std::filesystem;

void write_note(Driver& user, std::string_view pair, const QString& note) {
  user.click(user.item(pair));
  user.press("F2");
  QTest::keyClicks(QApplication::focusWidget(), note);
}

QByteArray exported(Driver& user, const QString& subject, const QString& format, const char* name) {
  user.trigger(&Commands::export_file);
  for (const auto& [box, start] : {std::pair("subject", subject), {"format", format}}) {
    auto* choice = user.find<QComboBox>(box);
    choice->setCurrentIndex(choice->findText(start, Qt::MatchStartsWith));
  }
  user.press_button("Save");
  user.choose_file(user.scratch(name));
  return file_bytes(user.scratch(name));
}

// Empty unless it is well-formed.
QString xml_text(const QByteArray& xml) {
  QXmlStreamReader reader(xml);
  reader.readNextStartElement();
  const QString text = reader.readElementText(QXmlStreamReader::IncludeChildElements);
  return reader.hasError() ? QString() : text;
}

OpenRequest copied_pair(const Driver& user) {
  fs::copy(fixture("residual"), user.scratch("pair"), fs::copy_options::recursive);
  return OpenRequest::of({user.scratch("pair/reference.pt2"), user.scratch("pair/candidate.pt2")},
                         user.scratch("pair/inputs"), true);
}

}  // namespace

class DesktopTest : public QObject {
  Q_OBJECT

 private slots:
  void init() { QSettings().clear(); }

  void a_saved_report_opens_without_its_models() {
    Driver user;
    user.open(copied_pair(user));
    user.colour_by(ColourBy::Sqnr);
    user.workspace().session.set_open(user.item("body.1").index, false);
    user.press("Ctrl+=");
    write_note(user, "body.2.first.0", "Try <b>16</b> bits");
    QVERIFY(user.window.isWindowModified());
    user.press("Ctrl+S");
    user.choose_file(user.scratch("saved.json"));
    QVERIFY(!user.window.isWindowModified());
    const QImage seen = user.pane(Candidate);
    fs::remove_all(user.scratch("pair"));

    Driver colleague;
    colleague.drop({user.scratch("saved.json")});
    QCOMPARE(colleague.inspector_text(), user.inspector_text());
    QCOMPARE(colleague.find<QPlainTextEdit>("note")->toPlainText(), "Try <b>16</b> bits");
    QCOMPARE(colleague.pane(Candidate), seen);
    colleague.trigger(&Commands::run);
    QVERIFY(colleague.banner_text().contains("reference.pt2: no such file"));
    QCOMPARE(colleague.inspector_text(), user.inspector_text());
  }

  void a_report_finds_its_models_beside_it() {
    Driver user;
    user.open(copied_pair(user));
    user.workspace().exporter.save(user.scratch("pair/report.json"), {});
    user.settle();
    fs::rename(user.scratch("pair"), user.scratch("moved"));
    fs::copy(user.scratch("moved/report.json"), user.scratch(""));
    user.open({{user.scratch("report.json")}});
    user.trigger(&Commands::run);
    QVERIFY(user.banner_text().contains("Put it beside the report"));
    user.open({{user.scratch("moved/report.json")}});
    user.trigger(&Commands::run);
    QCOMPARE(user.banner_text(), "");
    QVERIFY(user.inspector_text().contains(expected_db("residual/output")));
  }

  void an_exported_note_stands_level_with_its_card() {
    Driver user("residual", false);
    write_note(user, "stem.0", "look here");
    export_file(user.scene(), {}, user.scratch("a.svg"));
    const QString svg = file_bytes(user.scratch("a.svg"));
    // Qt gives each text a group of its own, with the whole transform.
    const auto place_of = [&](const QString& text) {
      const QString upto = svg.left(svg.indexOf('>' + text + '<'));
      const QStringList matrix = upto.section("matrix(", -1).section(')', 0, 0).split(',');
      const auto last = [&](const char* key) {
        return upto.section(key, -1).section('"', 0, 0).toDouble();
      };
      return QPointF(matrix.at(4).toDouble() + last(" x=\""),
                     matrix.at(5).toDouble() + last(" y=\""));
    };
    const QPointF apart = place_of("look here") - place_of("conv2d");
    QVERIFY(apart.x() > 0 && std::abs(apart.y()) < 10);
  }

  void a_long_name_wraps_at_a_dot_and_is_copied_whole() {
    Driver user("llama", false);
    const auto block = std::ranges::max_element(user.outline().blocks, {}, [](const Block& each) {
      return each.name.find('/') == std::string::npos ? each.name.size() : 0;
    });
    const QString name = QString::fromStdString(block->name);
    user.workspace().selection.select(
        Item{false, static_cast<std::size_t>(block - user.outline().blocks.begin())});
    auto* page = user.find<QTextBrowser>("figures");
    page->document()->setTextWidth(220);
    const QTextBlock title = page->document()->firstBlock();
    QVERIFY(page->document()->size().isValid() && title.layout()->lineCount() > 1);
    QCOMPARE(title.text().at(title.layout()->lineAt(1).textStart() - 2), '.');
    page->selectAll();
    page->copy();
    QCOMPARE(QApplication::clipboard()->text().section('\n', 0, 0), name);
  }

  void a_job_is_not_stopped_unawares() {
    Driver user("residual");
    user.workspace().analysis.run();
    QVERIFY(!user.commands().name_models->isEnabled());
    const QSignalSpy messages(&user.workspace().jobs, &BackgroundJobs::announced);
    user.workspace().loader.choose_inputs(fixture("residual") / "inputs");
    user.settle();
    QVERIFY(messages.last()[0].toString().contains("stopped"));
    QVERIFY(user.commands().name_models->isEnabled());
  }

  void closing_with_unsaved_notes_asks_first() {
    Driver user("residual", false);
    write_note(user, "stem.0", "mine");
    user.trigger(&Commands::quit);
    user.press_button("Cancel");
    QVERIFY(user.window.isVisible());
    user.trigger(&Commands::open_example);
    user.press_button("Cancel");
    QCOMPARE(user.scene().notes.size(), 1);

    user.trigger(&Commands::quit);
    user.press_button("Save");
    user.choose_file(user.scratch("notes.json"));
    QVERIFY(!user.window.isVisible());
    QVERIFY(file_bytes(user.scratch("notes.json")).contains("mine"));
  }

  void a_failed_save_keeps_the_notes() {
    Driver user("residual", false);
    write_note(user, "stem.0", "mine");
    user.workspace().exporter.save(user.scratch("missing/notes.json"), {});
    user.settle();
    QVERIFY(user.banner_text().contains("cannot be written"));
    QVERIFY(user.window.isWindowModified());
  }

  void offers_to_reload_a_model_that_changed() {
    Driver user;
    user.open(copied_pair(user));
    write_note(user, "stem.0", "kept");
    fs::copy(user.scratch("pair/reference.pt2"), user.scratch("pair/candidate.pt2"),
             fs::copy_options::overwrite_existing);
    QTRY_VERIFY(user.banner_text().contains("candidate.pt2 has changed"));
    user.press_button("Reload");
    QVERIFY(user.inspector_text().contains("SQNR exact"));
    QCOMPARE(user.find<QPlainTextEdit>("note")->toPlainText(), "kept");
  }

  void a_file_cut_short_under_a_run_fails_only_the_run() {
    for (const char* name : {"pair/candidate.pt2", "pair/inputs/0000.pt"}) {
      Driver user;
      const OpenRequest request = copied_pair(user);
      user.open(request);
      const QString before = user.inspector_text();
      user.workspace().jobs.models.start([&](const Progress& /*progress*/) {
        bool is_cut = false;
        const auto cut = [&](const std::string& stage, double /*fraction*/) {
          if (stage.starts_with("Running") && !std::exchange(is_cut, true)) {
            fs::resize_file(user.scratch(name), 0);
          }
        };
        Study(request.files).run(request.options, {.listener = cut});
        return JobRunner::Completion();
      });
      user.settle();
      QVERIFY2(user.banner_text().contains(QString(name) + ": has changed on disk") ||
                   user.banner_text().contains(QString(name) + " has changed on disk"),
               qPrintable(user.banner_text()));
      QCOMPARE(user.inspector_text(), before);
    }
  }

  void closing_or_cancelling_a_job_leaves_no_half_file() {
    for (const bool closes : {false, true}) {
      const QTemporaryDir folder;
      const fs::path page = text_path(folder.filePath("page.html"));
      const fs::path report = text_path(folder.filePath("report.json"));
      {
        Driver user("llama");
        user.workspace().analysis.diagnose({.depth = Depth::Sensitivity});
        user.workspace().exporter.export_to(page, {.expand_all = true});
        user.workspace().exporter.save(report, {});
        closes ? static_cast<void>(user.window.close()) : user.trigger(&Commands::cancel);
      }
      QVERIFY(!fs::exists(page) || file_bytes(page).endsWith("</html>\n"));
      QVERIFY(load_report(report).report.samples > 0);
      QVERIFY(QDir(folder.path()).entryList(QDir::Files | QDir::Hidden).filter(".part").isEmpty());
    }
  }

  void remembers_docks_geometry_theme_and_files() {
    {
      Driver user("residual", false);
      user.trigger(&Commands::dark_theme);
      user.panels().modules.close();
      user.window.resize(790, 600);
      user.window.close();
    }
    QCOMPARE(MainWindow().height(), 600);
    Driver user;
    QVERIFY(user.window.palette().window().color().lightness() < 80);
    emit user.find<QMenu>("recent")->aboutToShow();
    QVERIFY(user.find<QMenu>("recent")->actions().at(0)->text().contains("candidate.pt2"));
    user.press_button("candidate.pt2 in residual");
    QVERIFY(user.pane(Reference).pixelColor(2, 2).lightness() < 80);
    QVERIFY(!user.panels().modules.isVisible());
    QVERIFY(user.panels().inspector.isVisible());
  }

  void the_recent_work_changes_only_with_its_files() {
    Preferences preferences;
    QVERIFY(preferences.remember(OpenRequest::of({"a.pt2", "b.pt2"}, "inputs")));
    QVERIFY(!preferences.remember(OpenRequest::of({"a.pt2", "b.pt2"}, "inputs")));
    QVERIFY(preferences.remember(OpenRequest::of({"a.pt2", "b.pt2"}, "other inputs")));
    QCOMPARE(preferences.recent.size(), 1);
    QCOMPARE(preferences.recent[0].options.samples.path.filename(), "other inputs");
  }

  // Saved layouts refer to the docks by these names, and the settings by these keys.
  void settings_of_the_first_release_load() {
    QMainWindow released;
    released.setCentralWidget(new QWidget);
    for (const char* name : {"Modules", "Inspector", "Pairs", "SQNR Along the Model", "Changes",
                             "Quantizers", "Findings", "Recipe"}) {
      auto* dock = new QDockWidget;
      dock->setObjectName(name);
      released.addDockWidget(Qt::TopDockWidgetArea, dock);
    }
    QSettings settings;
    settings.setValue("docks", released.saveState());
    settings.setValue("theme", "dark");
    settings.setValue("bands/bad", 11);
    settings.setValue("bands/doubtful", 22);

    Driver user("residual", false);
    for (Panel* panel : user.panels().all()) {
      // The first release had no such panels.
      if (panel == &user.panels().candidates || panel == &user.panels().examples) continue;
      QCOMPARE(user.window.dockWidgetArea(panel), Qt::TopDockWidgetArea);
    }
    QVERIFY(user.scene().dark && user.commands().dark_theme->isChecked());
    QVERIFY(user.scene().bands == (Bands{11, 22}));
  }

  void every_command_is_in_a_menu() {
    const Driver user;
    QList<QAction*> listed;
    for (const QMenu* menu : user.window.menuBar()->findChildren<QMenu*>()) {
      listed << menu->actions();
    }
    for (const QAction* command : user.commands().all()) {
      QVERIFY2(listed.count(command) == 1, qPrintable(command->text()));
    }
  }

  void fits_a_small_screen_and_names_every_control() {
    const Driver user("llama");
    QCOMPARE(user.window.size(), QSize(1366, 700));
    QVERIFY(user.graphs().width() > 700 && user.graphs().height() > 350);
    QVERIFY(!user.window.windowIcon().isNull());
    for (QWidget* widget : user.window.findChildren<QWidget*>()) {
      if (!widget->isVisible() || (widget->focusPolicy() & Qt::TabFocus) == 0 ||
          widget->focusProxy() != nullptr) {
        continue;
      }
      QVERIFY2(
          !widget->accessibleName().isEmpty() ||
              !QAccessible::queryAccessibleInterface(widget)->text(QAccessible::Name).isEmpty(),
          widget->metaObject()->className());
    }
    QSet<QKeySequence> taken;
    for (const QAction* action : user.window.findChildren<QAction*>()) {
      for (const QKeySequence& keys : action->shortcuts()) {
        QVERIFY2(!taken.contains(keys), qPrintable(keys.toString()));
        taken << keys;
      }
    }
  }

  void exports_every_format() {
    Driver user("residual");
    const QString figure = expected_db("residual/layers/stem.0/sqnr_db");
    const QString svg = xml_text(exported(user, "The whole", "SVG", "a.svg"));
    for (const QString& part :
         {figure, QString("candidate.pt2 against reference.pt2"), QString("convolution")}) {
      QVERIFY2(svg.contains(part), qPrintable(part));
    }
    QVERIFY(QImage::fromData(exported(user, "The whole", "PNG", "a.png")).height() >
            2 * user.scene().drawing().height);
    QVERIFY(exported(user, "The whole", "PDF", "a.pdf").startsWith("%PDF"));
    QVERIFY(exported(user, "The whole", "Graphviz", "a.dot").contains(figure.toUtf8()));
    QVERIFY(exported(user, "The whole", "CSV", "a.csv").contains("\"stem.0\""));
    const QByteArray html = exported(user, "The whole", "HTML", "a.html");
    QVERIFY(html.contains(figure.toUtf8()) && !html.contains("src=") && !html.contains("<script"));
  }

  void exports_the_view_a_module_and_each_chart() {
    Driver user("residual");
    const QString view = xml_text(exported(user, "What is in view", "SVG", "view.svg"));
    QVERIFY(view.contains("stem.0") && !view.contains("head"));
    user.click(user.item("body.1"));
    const QString module = xml_text(exported(user, "The module body.1", "SVG", "module.svg"));
    QVERIFY(module.contains("body.1") && !module.contains("stem.0"));
    user.click(user.item("head"));
    QVERIFY(
        xml_text(exported(user, "Chart: Values", "SVG", "values.svg")).contains("Values of head"));
    QVERIFY(xml_text(exported(user, "Chart: SQNR", "SVG", "depth.svg")).contains("SQNR (dB)"));

    user.press("Ctrl+Shift+C");
    const QImage copied = QApplication::clipboard()->image();
    QVERIFY(!copied.isNull());
    emit user.find<ChartView>("depth")->copy_wanted();
    user.settle();
    QVERIFY(QApplication::clipboard()->image() != copied);
  }

  void a_picture_that_is_too_large_is_refused() {
    Driver user("llama", false);
    user.workspace().exporter.export_to(user.scratch("big.png"), {.expand_all = true, .scale = 4});
    user.settle();
    QVERIFY(user.banner_text().contains("too large"));
    QVERIFY(!fs::exists(user.scratch("big.png")));
  }

  void names_and_notes_stay_text() {
    Driver user("markup");
    user.show_panel(user.panels().pairs);
    const QString name = "<b>bold</b>&amp;";
    const QString note = "</svg><script>\"\\";
    write_note(user, name.toStdString(), note);
    QVERIFY(user.inspector_text().startsWith(name));
    const QModelIndex row = user.find<QTableView>("pairs")->currentIndex();
    QVERIFY(QTextDocumentFragment::fromHtml(row.data(Qt::ToolTipRole).toString())
                .toPlainText()
                .contains(name));

    const QString svg = xml_text(exported(user, "The whole", "SVG", "a.svg"));
    QVERIFY(svg.contains(name) && svg.contains(note) && svg.contains("bell\\x07"));
    const QByteArray html = exported(user, "The whole", "HTML", "a.html");
    QVERIFY(!html.contains("<b>bold") && !html.contains("<script") && html.contains("&lt;script"));
    QVERIFY(exported(user, "The whole", "CSV", "a.csv").contains("\"'=1+\"\"2\"\"\""));
    const QByteArray markdown = exported(user, "The whole", "Markdown", "a.md");
    QVERIFY(markdown.contains(R"(\<b\>bold\</b\>\&amp;)") && markdown.contains(R"(\<script\>)"));
    const QByteArray dot = exported(user, "The whole", "Graphviz", "a.dot");
    QVERIFY(dot.contains("<script>\\\"\\\\") && dot.contains(R"(\\N)") &&
            dot.contains("&amp;amp;"));
  }
};

const bool desktop_suite = suite<DesktopTest>();

}  // namespace twinlens

#include "desktop_test.moc"
