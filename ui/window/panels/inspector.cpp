#include "ui/window/panels/inspector.h"

#include <QAbstractTextDocumentLayout>
#include <QBoxLayout>
#include <QComboBox>
#include <QPlainTextEdit>
#include <QTabBar>
#include <QTextBrowser>
#include <QToolButton>
#include <algorithm>
#include <array>
#include <cmath>

#include "core/text/wording.h"
#include "ui/paint/text.h"
#include "ui/window/panels/block_map_view.h"
#include "ui/window/panels/depth_view.h"
#include "ui/window/panels/item_text.h"
#include "ui/window/panels/labels.h"
#include "ui/window/panels/page_view.h"
#include "ui/window/panels/rich_text.h"

namespace twinlens {
namespace {

// A tab above the inspector's chart.
struct ChartTab {
  const char* title;
  const char* help;
  Subject subject;
  std::optional<HistogramOf> histogram;  // Unset for the chart of channels.
};

constexpr auto chart_tabs = std::to_array<ChartTab>({
    {"Values", "A histogram of the result in both models.", Subject::Values, HistogramOf::Values},
    {"Error", "A histogram of the candidate's result minus the reference's.", Subject::Error,
     HistogramOf::Error},
    {"Weights", "A histogram of the weight in both models.", Subject::Weights,
     HistogramOf::Weights},
    {"Channels", "The range of each channel that goes into a quantizer.", Subject::Channels,
     std::nullopt},
});

constexpr auto channels_tab = static_cast<int>(
    std::ranges::find(chart_tabs, Subject::Channels, &ChartTab::subject) - chart_tabs.begin());

const ChartTab& current_tab(const QTabBar& tabs) {
  return chart_tabs.at(static_cast<std::size_t>(tabs.currentIndex()));
}

// Tabs with little padding, so that four fit beside a button in a narrow panel.
class TightTabs : public QTabBar {
 protected:
  QSize tabSizeHint(int index) const override {
    return {fontMetrics().horizontalAdvance(tabText(index)) + 14,
            QTabBar::tabSizeHint(index).height()};
  }
};

}  // namespace

Inspector::Inspector(Session& session, Selection& selection)
    : session_(session),
      selection_(selection),
      results_(new QComboBox),
      quantizers_(new QComboBox),
      histograms_(new QWidget),
      subjects_(new TightTabs),
      logarithmic_(new QToolButton),
      chart_(new ChartView("Histogram", [this] { return chart_options(); })),
      note_(new QPlainTextEdit),
      depth_(new DepthView(session, selection)),
      map_title_(new QToolButton),
      map_(new BlockMapView(session, selection)) {
  setObjectName("inspector");
  setAccessibleName("Inspector");
  setFrameShape(NoFrame);
  setWidgetResizable(true);
  setMinimumWidth(270);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);

  results_->setAccessibleName("Result");
  results_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  subjects_->setAccessibleName("Histogram of");
  scale_font(*subjects_, 0.92, false);
  scale_font(*logarithmic_, 0.92, false);
  subjects_->setDrawBase(false);
  subjects_->setExpanding(false);
  quantizers_->setAccessibleName("Quantizer");
  quantizers_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  for (const ChartTab& tab : chart_tabs) {
    subjects_->setTabToolTip(subjects_->addTab(tab.title), tab.help);
  }
  logarithmic_->setAccessibleName("Logarithmic counts");
  logarithmic_->setObjectName("logarithmic");
  logarithmic_->setText("Log");
  logarithmic_->setCheckable(true);
  logarithmic_->setChecked(true);
  chart_->setObjectName("histogram");
  chart_->setFixedHeight(170);
  logarithmic_->setToolTip("Show the counts on a logarithmic scale.");
  depth_->setObjectName("overview_depth");
  depth_->setFixedHeight(150);
  map_title_->setObjectName("map_title");
  map_title_->setAccessibleName("Show the map of repeated blocks");
  map_title_->setText("Repeated blocks");
  map_title_->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  map_title_->setArrowType(Qt::DownArrow);
  map_title_->setAutoRaise(true);
  scale_font(*map_title_, 1, true);
  note_->setObjectName("note");
  note_->setAccessibleName("Note");
  note_->setPlaceholderText("Add a note");
  note_->setTabChangesFocus(true);
  const auto fit_note = [this](const QSizeF& in_lines) {
    note_->setFixedHeight(
        (std::clamp(static_cast<int>(in_lines.height()), 2, 10) * fontMetrics().lineSpacing()) +
        14);
  };
  fit_note({});
  connect(note_->document()->documentLayout(), &QAbstractTextDocumentLayout::documentSizeChanged,
          this, fit_note);

  auto* choices = new QHBoxLayout;
  choices->setSpacing(0);
  choices->addWidget(subjects_, 1);
  choices->addWidget(logarithmic_);
  auto* charts = new QVBoxLayout(histograms_);
  charts->setContentsMargins({});
  charts->setSpacing(0);
  charts->addLayout(choices);
  charts->addWidget(quantizers_);
  charts->addWidget(chart_);

  auto* content = new QWidget;
  content->setBackgroundRole(QPalette::Base);
  auto* column = new QVBoxLayout(content);
  column->setContentsMargins(12, 8, 8, 6);
  column->addWidget(figures_ = add_page("figures"));
  column->addWidget(results_);
  column->addWidget(histograms_);
  column->addWidget(depth_);
  column->addWidget(map_title_, 0, Qt::AlignLeft);
  column->addWidget(map_);
  column->addWidget(note_);
  column->addWidget(details_ = add_page("details"));
  column->addStretch();
  setWidget(content);

  connect(&selection, &Selection::selected, this, &Inspector::fill_choices);
  connect(&selection, &Selection::selected, this, &Inspector::show_pages);
  // A new outline always brings new looks too.
  connect(&session, &Session::outline_changed, this, &Inspector::fill_choices);
  connect(&session, &Session::looks_changed, this, &Inspector::show_pages);
  connect(map_title_, &QToolButton::clicked, this, [this] {
    map_title_->setArrowType(map_->isHidden() ? Qt::DownArrow : Qt::RightArrow);
    show_map();
  });
  connect(results_, &QComboBox::currentIndexChanged, this, &Inspector::show_pages);
  connect(subjects_, &QTabBar::currentChanged, this, &Inspector::show_chart);
  connect(quantizers_, &QComboBox::activated, this, &Inspector::show_chart);
  connect(logarithmic_, &QToolButton::toggled, this, &Inspector::show_chart);
  connect(note_, &QPlainTextEdit::textChanged, this, [this] {
    const std::optional<Item> item = selection_.item();
    if (item && !item->is_group) {
      session_.set_note(item->index, note_->toPlainText().trimmed().toStdString());
    }
  });
}

// Makes a page that is always as tall as its text, so that only the whole inspector scrolls.
QTextBrowser* Inspector::add_page(const QString& name) const {
  auto* page = new PageView(name, "The selection's " + name);
  page->fit_to_text();
  connect(page, &PageView::link_clicked, this, &Inspector::link_clicked);
  return page;
}

std::size_t Inspector::charted_block() const {
  const std::optional<Item> item = selection_.item();
  return item ? session_.scene().outline().output_of(*item) : none;
}

std::size_t Inspector::result() const {
  return static_cast<std::size_t>(std::max(results_->currentIndex(), 0));
}

void Inspector::fill_choices() {
  const Scene& scene = session_.scene();
  if (scene.is_empty()) return;
  const QSignalBlocker quiet_results(results_);
  const QSignalBlocker quiet_note(note_);
  results_->clear();
  const Outline& outline = scene.outline();
  const std::span<const ValueNames> results = outline.values(charted_block());
  for (std::size_t at = 0; at < results.size(); ++at) {
    const Measurement* measurement = outline.measurement(charted_block(), at);
    results_->addItem(plain(results[at][Reference] + "   " + headline(measurement)));
    // The graphs and the table show the worst result, so the inspector starts with that result.
    if (measurement != nullptr && measurement == outline.measurement(charted_block())) {
      results_->setCurrentIndex(results_->count() - 1);
    }
  }
  results_->setVisible(results.size() > 1);
  quantizers_->clear();
  if (charted_block() != none) {
    for (const std::size_t quantizer : quantizers_with_channels(outline, charted_block())) {
      // The title above has the layer's name already.
      const std::string& name = outline.cache.quantizer_names[Candidate][quantizer];
      quantizers_->addItem("Quantizer of the " + plain(name.substr(name.rfind(':') + 1)));
    }
  }
  if (quantizers_->count() == 0 && subjects_->currentIndex() == channels_tab) {
    subjects_->setCurrentIndex(0);
  }
  subjects_->setTabVisible(channels_tab, quantizers_->count() > 0);

  const std::optional<Item> item = selection_.item();
  const bool takes_note = item && !item->is_group && scene.outline().key_of(item->index);
  const QString note = takes_note ? QString::fromStdString(scene.note_on(item->index)) : QString();
  if (note != note_->toPlainText().trimmed() || !note_->hasFocus()) note_->setPlainText(note);
  note_->setVisible(takes_note);
}

void Inspector::show_pages() {
  const Scene& scene = session_.scene();
  if (scene.is_empty()) return;
  // The note gets its own border, since the style's border is invisible in the dark theme.
  const QString look = QString(
                           "QPlainTextEdit { border: 1px solid %1; border-radius: 3px; background: "
                           "%2 } QPlainTextEdit:focus { border-color: %3 }")
                           .arg(scene.theme().border.name(), scene.theme().canvas.name(),
                                scene.theme().accent.name());
  if (note_->styleSheet() != look) note_->setStyleSheet(look);
  const std::optional<Item> item = selection_.item();
  figures_->setHtml(item ? figures_page(scene, *item, result()) : overview_page(scene));
  details_->setHtml(details_page(scene, item));
  depth_->setVisible(!item && !scene.outline().is_alone() && scene.outline().report->samples > 0);
  show_chart();
  show_map();
}

void Inspector::show_map() {
  const Outline& outline = session_.scene().outline();
  const bool has_map = !outline.is_alone() && !outline.block_map.rows.empty();
  map_title_->setVisible(has_map);
  map_->setVisible(has_map && map_title_->arrowType() == Qt::DownArrow);
}

void Inspector::show_chart() {
  const Scene& scene = session_.scene();
  const std::size_t block = charted_block();
  histograms_->setVisible(scene.outline().report->weights_compared &&
                          !scene.outline().values(block).empty());
  const std::optional<HistogramOf> histogram = current_tab(*subjects_).histogram;
  quantizers_->setVisible(!histogram);
  logarithmic_->setEnabled(histogram.has_value());
  if (!histogram) {
    chart_->set_chart(
        channels_chart(scene, block, static_cast<std::size_t>(quantizers_->currentIndex())), {});
    return;
  }
  const HistogramOf subject = *histogram;
  chart_->set_chart(
      block == none ? nullptr
                    : histogram_chart(scene, block, result(), subject, logarithmic_->isChecked()),
      subject == HistogramOf::Weights ? "No weights were compared here."
                                      : "Nothing was measured for this chart.");
}

ExportOptions Inspector::chart_options() const {
  return {.subject = current_tab(*subjects_).subject,
          .name = session_.scene().outline().blocks[charted_block()].name,
          .result = subjects_->currentIndex() == channels_tab
                        ? static_cast<std::size_t>(quantizers_->currentIndex())
                        : result(),
          .logarithmic = logarithmic_->isChecked(),
          .shown = chart_->state().shown};
}

void Inspector::edit_note() {
  if (note_->isHidden()) return;
  ensureWidgetVisible(note_);
  note_->setFocus();
  note_->moveCursor(QTextCursor::End);
}

}  // namespace twinlens
