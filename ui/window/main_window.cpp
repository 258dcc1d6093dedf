#include "ui/window/main_window.h"

#include <QApplication>
#include <QBoxLayout>
#include <QCloseEvent>
#include <QDockWidget>
#include <QLabel>
#include <QMimeData>
#include <QScreen>
#include <QStackedWidget>
#include <QStatusBar>
#include <QStyleHints>
#include <QToolTip>

#include <QDragEnterEvent>
#include <QDropEvent>
#include <QGridLayout>
#include <QSizePolicy>
#include <QTabWidget>
#include <QTextBrowser>
#include <QUrl>
#include <algorithm>
#include <utility>
#include "core/report/wording.h"
#include "ui/export/sheets.h"
#include "ui/paint/text.h"
#include "ui/window/banner.h"
#include "ui/window/icons.h"
#include "ui/window/inspector.h"
#include "ui/window/item_text.h"
#include "ui/window/job_status.h"
#include "ui/window/module_tree.h"
#include "ui/window/page_view.h"
#include "ui/window/rows_view.h"
#include "ui/window/strips.h"
#include "ui/window/tensor_dialog.h"
#include "ui/window/welcome.h"
#include "ui/window/window_style.h"

namespace twinlens {
namespace {

constexpr int milliseconds_for_a_message = 8000;

Paths local_files(const QMimeData& data) {
  Paths files;
  for (const QUrl& url : data.urls()) {
    if (url.isLocalFile()) files.push_back(text_path(url.toLocalFile()));
  }
  return files;
}

}  // namespace

MainWindow::MainWindow()
    : preferences_(Preferences::load()),
      selection_(session_),
      workbench_(session_),
      prompts_(*this, session_, workbench_, [this] { return place(); }) {
  QApplication::setStyle(window_style());
  QFont typeface = QApplication::font();
  typeface.setFamily(Lettering::font(Face::Body).family());
  typeface.setPointSizeF(std::max(typeface.pointSizeF(), 9.5));
  QApplication::setFont(typeface);
  setWindowIcon(icon("twinlens").pixmap(256));
  setAcceptDrops(true);
  session_.set_bands(preferences_.bands);
  apply_theme();

  build_centre();
  build_docks();
  build_file_menu();
  build_view_menu();
  build_go_menu();
  build_run_menu();
  build_analysis_menu();
  build_help_menu();
  build_toolbar();
  build_status_bar();
  connect_messages();
  connect(QApplication::styleHints(), &QStyleHints::colorSchemeChanged, this,
          &MainWindow::apply_theme);
  connect(&session_, &Session::replaced, this, &MainWindow::show_panels);
  connect(&session_, &Session::looks_changed, this, &MainWindow::update_commands);
  connect(&selection_, &Selection::selected, this, &MainWindow::update_commands);
  connect(&workbench_.model_lane(), &JobLane::busy_changed, this, &MainWindow::update_commands);
  update_commands();
  if (!restoreGeometry(preferences_.geometry)) {
    // What the screen has available includes the frame.
    resize(QSize(1500, 940).boundedTo(screen()->availableSize() - QSize(16, 48)));
  }
}

// The panels refer to the session, so they go first.
MainWindow::~MainWindow() {
  for (const QDockWidget* dock : docks_) delete dock;
  delete takeCentralWidget();
}

bool MainWindow::is_busy() const {
  const auto is_loading = [](const QObject* child) {
    const auto* dialog = dynamic_cast<const TensorDialog*>(child);
    return dialog != nullptr && dialog->is_busy();
  };
  return jobs_->is_busy() || selection_.is_searching() ||
         std::ranges::any_of(children(), is_loading);
}

void MainWindow::build_centre() {
  auto* welcome = new Welcome;
  welcome->set_recent(preferences_.recent);
  connect(welcome, &Welcome::open_wanted, &prompts_, &FilePrompts::ask_open);
  connect(welcome, &Welcome::example_wanted, this, [this] { prompts_.open(bundled_example()); });
  connect(welcome, &Welcome::chosen, &prompts_, &FilePrompts::open);

  graphs_ = new GraphView(session_, selection_);
  auto* panes = new QWidget;
  auto* grid = new QGridLayout(panes);
  grid->setContentsMargins({});
  grid->setSpacing(0);
  grid->addWidget(graphs_, 0, 0);
  grid->addWidget(new OverviewStrip(session_, selection_, *graphs_), 0, 1);
  grid->addWidget(new LegendStrip(session_), 1, 0, 1, 2);

  pages_ = new QStackedWidget;
  pages_->addWidget(welcome);
  pages_->addWidget(panes);
  banner_ = new Banner(session_);
  hypothesis_ = new Banner(session_);
  hypothesis_->setObjectName("hypothesis");
  setCentralWidget(new QWidget);
  auto* column = new QVBoxLayout(centralWidget());
  column->setContentsMargins({});
  column->setSpacing(0);
  column->addWidget(banner_);
  column->addWidget(hypothesis_);
  column->addWidget(pages_, 1);
}

QDockWidget* MainWindow::add_dock(const QString& title, QWidget* content, Qt::DockWidgetArea area) {
  auto* dock = new QDockWidget(title, this);
  dock->setObjectName(title);
  dock->setWidget(content);
  dock->setFeatures(QDockWidget::DockWidgetClosable | QDockWidget::DockWidgetMovable);
  addDockWidget(area, dock);
  dock->hide();
  return docks_.emplace_back(dock);
}

void MainWindow::build_docks() {
  inspector_ = new Inspector(session_, selection_);
  depth_ = new ChartView("SQNR along the model");
  depth_->setObjectName("depth");
  setTabPosition(Qt::BottomDockWidgetArea, QTabWidget::North);
  setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
  add_dock("Modules", new ModuleTree(session_, selection_), Qt::LeftDockWidgetArea);
  add_dock("Inspector", inspector_, Qt::RightDockWidgetArea);
  recipe_ = new ChartView("Output SQNR against size");
  recipe_->setObjectName("recipe");
  auto* findings = new PageView("findings", "Findings");
  const auto add_below = [this](const QString& title, QWidget* content) {
    QDockWidget* dock = add_dock(title, content, Qt::BottomDockWidgetArea);
    dock->setTitleBarWidget(new QWidget);  // Its tab is its title.
    return dock;
  };
  const auto add_table = [&](const QString& title, Rows (*make_rows)(const Outline&)) {
    auto* table = new RowsView(title.toLower(), make_rows, session_, selection_);
    QDockWidget* dock = add_below(title, table);
    connect(dock, &QDockWidget::visibilityChanged, table, &RowsView::set_on_show);
    return dock;
  };
  QDockWidget* tables = add_table("Pairs", pair_rows);
  QDockWidget* charts = add_below("SQNR Along the Model", depth_);
  tabifyDockWidget(tables, add_table("Changes", change_rows));
  tabifyDockWidget(tables, add_table("Quantizers", quantizer_rows));
  tabifyDockWidget(tables, add_below("Findings", findings));
  tabifyDockWidget(charts, add_below("Recipe", recipe_panel()));
  connect(findings, &QTextBrowser::anchorClicked, this, &MainWindow::follow_link);
  connect(inspector_, &Inspector::link_clicked, this, &MainWindow::follow_link);
  connect(&session_, &Session::looks_changed, findings,
          [this, findings, shown = QString()]() mutable {
            if (session_.scene().is_empty()) return;
            // Only when it changes, or following a link would scroll the list back.
            const QString page = findings_page(session_.scene());
            if (std::exchange(shown, page) != page) findings->setHtml(page);
          });
  connect(&session_, &Session::looks_changed, this, &MainWindow::show_charts);
  connect(&selection_, &Selection::selected, this,
          [this] { depth_->set_selected(selection_.item()); });
  connect(depth_, &ChartView::picked, this,
          [this](std::size_t block) { selection_.go_to({false, block}); });
  const auto offer = [this](const ChartView* chart, auto options) {
    connect(chart, &ChartView::export_wanted, this,
            [this, options] { prompts_.ask_export(export_choices(), options().subject); });
    connect(chart, &ChartView::copy_wanted, this,
            [this, options] { workbench_.copy_picture(options()); });
  };
  offer(depth_, [this] {
    return ExportOptions{.subject = Subject::Depth, .shown = depth_->state().shown};
  });
  offer(recipe_, [] { return ExportOptions{.subject = Subject::Recipe}; });
  offer(&inspector_->chart(),
        [this] { return inspector_->chart_options().value_or(ExportOptions()); });
}

QWidget* MainWindow::recipe_panel() {
  auto* links = new QLabel;
  links->setObjectName("recipe_links");
  links->setTextFormat(Qt::RichText);
  links->setContentsMargins(8, 0, 8, 3);
  links->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  links->hide();
  connect(links, &QLabel::linkActivated, this,
          [this](const QString& address) { follow_link(QUrl(address)); });
  connect(&session_, &Session::looks_changed, links, [this, links] {
    links->setText(session_.scene().is_empty() ? QString() : recipe_links(session_.scene()));
    links->setVisible(!links->text().isEmpty());
  });
  auto* panel = new QWidget;
  panel->setBackgroundRole(QPalette::Base);
  panel->setAutoFillBackground(true);
  auto* column = new QVBoxLayout(panel);
  column->setContentsMargins({});
  column->setSpacing(0);
  column->addWidget(recipe_, 1);
  column->addWidget(links);
  return panel;
}

void MainWindow::build_status_bar() {
  samples_ = new QLabel;
  samples_->setObjectName("samples");
  samples_->setTextFormat(Qt::PlainText);
  jobs_ = new JobStatus(session_, workbench_, command("cancel"));
  statusBar()->setMinimumHeight(jobs_->sizeHint().height() + 5);
  statusBar()->addPermanentWidget(jobs_);
  statusBar()->addPermanentWidget(samples_);
}

void MainWindow::connect_messages() {
  for (const JobLane* lane : {&workbench_.model_lane(), &workbench_.export_lane(),
                              &workbench_.save_lane(), &session_.layout_lane()}) {
    connect(lane, &JobLane::failed, this,
            [this](const QString& message) { banner_->tell(Banner::Kind::Error, message); });
  }
  connect(&session_, &Session::outline_changed, this, [this](const Scene& before) {
    if (before.is_empty() || before.outline().report != session_.scene().outline().report ||
        before.outline().presentation.candidate != session_.presentation().candidate) {
      show_warnings();
    }
    show_hypothesis();
    show_files();
  });
  // The what-if's banner hides when its button is pressed, whatever comes of that.
  connect(&workbench_.model_lane(), &JobLane::busy_changed, this, [this] {
    if (!workbench_.model_lane().is_busy() && !session_.scene().is_empty() &&
        session_.report() == session_.scene().outline().report) {
      show_hypothesis();
    }
  });
  connect(&session_, &Session::notes_changed, this, &MainWindow::show_files);
  connect(&workbench_, &Workbench::files_changed, this, &MainWindow::show_files);
  connect(&workbench_, &Workbench::finished, this, &MainWindow::say);
  connect(&workbench_, &Workbench::files_changed, this, [this] {
    const std::filesystem::path& report = workbench_.report_path();
    if (workbench_.models().empty()) return;
    preferences_.remember(report.empty()
                              ? Opening::of(workbench_.models(), workbench_.samples().path)
                              : Opening{{report}});
    preferences_.store();
  });
  connect(&workbench_, &Workbench::recovered, this,
          [this] { say("Notes and manual pairs that were never saved have been recovered."); });
  connect(&workbench_, &Workbench::changed_on_disk, this, [this](const QString& file) {
    banner_->offer(file + " has changed on disk.", "&Reload", [this] { workbench_.reload(); });
  });
}

void MainWindow::say(const QString& text) {
  statusBar()->showMessage(text, milliseconds_for_a_message);
}

void MainWindow::show_panels() {
  if (pages_->currentIndex() == 1) return;
  pages_->setCurrentIndex(1);
  if (!restoreState(preferences_.docks)) {
    for (QDockWidget* dock : docks_) dock->show();
    docks_[2]->raise();
    docks_[3]->raise();
    resizeDocks({docks_[2]}, {height() / 4}, Qt::Vertical);
    resizeDocks({docks_[2], docks_[3]}, {width() / 2, width() / 4}, Qt::Horizontal);
  }
  graphs_->setFocus();
}

void MainWindow::show_files() {
  const std::filesystem::path& inputs = workbench_.samples().path;
  samples_->setText("Samples: " + plain(source_text(workbench_.samples())));
  samples_->setToolTip(inputs.empty() ? QString() : tooltip(plain(inputs.string())));
  if (session_.scene().is_empty()) return;
  setWindowTitle(scene_title(session_.scene()).replace("[*]", "[*][*]") + "[*]");
  setWindowModified(session_.has_unsaved_work());
}

void MainWindow::show_charts() {
  const Scene& scene = session_.scene();
  if (scene.is_empty()) return;
  recipe_->set_chart(recipe_chart(scene),
                     "Choose Analyse > Diagnose, and search for layers to leave in float.");
  const bool waits = scene.outline().report->samples == 0;
  depth_->set_selected(selection_.item());
  if (scene.outline().is_alone()) {
    depth_->set_chart(nullptr, "Add a candidate to compare this model with.");
  } else {
    depth_->set_chart(depth_chart(scene), waits ? "Run the models to see where the SQNR falls."
                                                : "No pair has an SQNR.");
  }
}

void MainWindow::show_warnings() {
  QStringList lines;
  if (session_.scene().outline().comparison().unrelated) lines << unrelated_text;
  for (const std::string& warning : session_.scene().outline().report->warnings) {
    lines << plain(warning);
  }
  banner_->hide();
  const Outline& outline = session_.scene().outline();
  if (!lines.isEmpty()) {
    banner_->tell(Banner::Kind::Warning, lines.join('\n'));
  } else if (!outline.is_alone() && !outline.model(Reference).quantizers.empty() &&
             outline.model(Candidate).quantizers.empty()) {
    banner_->offer(
        "The reference is quantized and the candidate is not. Error is measured against the "
        "reference.",
        "S&wap Them", [this] { command("swap")->trigger(); });
  } else if (!outline.is_alone() && !outline.report->weights_compared &&
             outline.model(Candidate).quantizers.empty()) {
    banner_->offer(sampled_weights_text, "Compare All Weights",
                   [this] { workbench_.compare_weights(); });
  }
}

void MainWindow::apply_theme() {
  const bool system_is_dark = QApplication::styleHints()->colorScheme() == Qt::ColorScheme::Dark;
  const bool dark = preferences_.theme.isEmpty() ? system_is_dark : preferences_.theme == "dark";
  QApplication::setPalette(Theme::of(dark).palette());
  QToolTip::setPalette(QApplication::palette());
  session_.set_dark(dark);
}

View MainWindow::place() const {
  View view{.zoom = graphs_->place().zoom(), .area = graphs_->visible_area()};
  if (const auto item = selection_.item(); item && !item->is_group) {
    view.selected = session_.scene().outline().key_of(item->index);
  }
  return view;
}

std::vector<ExportChoice> MainWindow::export_choices() const {
  const Outline& outline = session_.scene().outline();
  std::vector<ExportChoice> choices{
      {"The whole graph", {}},
      {"What is in view", {.subject = Subject::View, .view = graphs_->visible_area()}}};
  if (const auto item = selection_.item()) {
    const std::size_t index = item->is_group ? item->index : outline.member(*item).parent;
    const Group& group = outline.groups[index];
    if (index != 0) {
      choices.push_back(
          {"The module " + plain(group.name), {.subject = Subject::Module, .name = group.key}});
    }
  }
  if (depth_->chart() != nullptr) {
    choices.push_back({"Chart: " + depth_->chart()->title(),
                       {.subject = Subject::Depth, .shown = depth_->state().shown}});
  }
  if (recipe_->chart() != nullptr) {
    choices.push_back({"Chart: " + recipe_->chart()->title(), {.subject = Subject::Recipe}});
  }
  if (const auto options = inspector_->chart_options()) {
    choices.push_back({"Chart: " + inspector_->chart().chart()->title(), *options});
  }
  return choices;
}

void MainWindow::closeEvent(QCloseEvent* event) {
  if (!std::exchange(may_close_, false) && session_.has_unsaved_work()) {
    event->ignore();
    prompts_.guard_notes([this] {
      may_close_ = true;
      close();
    });
    return;
  }
  workbench_.save_lane().finish();
  workbench_.discard_unsaved();
  preferences_.geometry = saveGeometry();
  if (!session_.scene().is_empty()) preferences_.docks = saveState();
  preferences_.store();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (!local_files(*event->mimeData()).empty()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
  const Paths files = local_files(*event->mimeData());
  if (!files.empty()) prompts_.drop(files);
}

}  // namespace twinlens
