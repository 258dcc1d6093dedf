#include "ui/window/panels/finding_card.h"

#include <QBoxLayout>
#include <QMouseEvent>
#include <QPushButton>

#include "core/text/deployment_text.h"
#include "core/text/finding_text.h"
#include "ui/paint/card_marks.h"
#include "ui/paint/evidence_painter.h"
#include "ui/paint/text.h"
#include "ui/window/panels/item_text.h"
#include "ui/window/panels/labels.h"
#include "ui/window/panels/page_view.h"
#include "ui/window/panels/rich_text.h"

namespace twinlens {
namespace {

constexpr int margin = 11;

// A strip of fixed height that a function paints.
class PaintedStrip : public QWidget {
 public:
  using Paint = std::function<void(QPainter&, const QRectF&)>;

  PaintedStrip(const char* name, int height, std::string_view description, Paint paint)
      : paint_(std::move(paint)) {
    setObjectName(name);
    setAccessibleName(plain(description));
    setToolTip(tooltip(plain(description)));
    setFixedHeight(height);
  }

 protected:
  void paintEvent(QPaintEvent* /*event*/) override {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    paint_(painter, rect());
  }

 private:
  Paint paint_;
};

}  // namespace

FindingCard::FindingCard(const Scene& scene, const Comparison& measured, std::size_t index)
    : theme_(scene.theme()), index_(index), block_(scene.outline().cache.finding_blocks[index]) {
  const Comparison& comparison = scene.outline().comparison();
  const Finding& finding = comparison.diagnosis.findings[index];
  const FindingSummary summary = summary_of(finding, comparison.structure);
  tone_ = finding_tone(finding);
  setAccessibleName(QString("Finding %1: %2").arg(index + 1).arg(plain(summary.title)));
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(margin, 9, margin, 10);
  column->setSpacing(4);
  const auto add_label = [&](std::string_view text) {
    QLabel* label = wrapping_label(text, this);
    column->addWidget(label);
    return label;
  };
  const auto add_page = [&](const char* name, const QString& description, const QString& html) {
    auto* page = new PageView(name, description);
    page->fit_to_text();
    page->viewport()->setAutoFillBackground(false);
    page->setHtml(html);
    column->addWidget(page);
    connect(page, &PageView::link_clicked, this, &FindingCard::link_clicked);
    return page;
  };

  QLabel* title = add_label(summary.title);
  scale_font(*title, 1.05, true);
  title->setContentsMargins(24, 1, 0, 1);
  if (block_ != none) {
    add_page("place", "Place",
             RichText(scene).action(breakable(summary.place), PageLink::Action::GoToBlock, block_));
  } else {
    add_label(summary.place);
  }
  if (const Evidence evidence = evidence_of(finding, measured); !evidence.bars.empty()) {
    column->addWidget(new PaintedStrip("evidence", 40, evidence.caption,
                                       [this, evidence](QPainter& painter, const QRectF& area) {
                                         paint_evidence(painter, theme_, evidence, area);
                                       }));
    QLabel* caption = add_label(evidence.caption);
    scale_font(*caption, 0.85, false);
    caption->setForegroundRole(QPalette::PlaceholderText);
  }
  add_label(summary.evidence);
  if (summary.gain) {
    QLabel* label = add_label(summary.gain->text);
    scale_font(*label, 1, true);
    label->setToolTip(tooltip(plain(figure::gain.help)));
    column->addWidget(
        new PaintedStrip("gain", 7, figure::gain.help,
                         [this, gain = *summary.gain](QPainter& painter, const QRectF& area) {
                           paint_gain(painter, theme_, gain, area);
                         }));
  }
  add_label(summary.metric);
  add_label(summary.advice)->setForegroundRole(QPalette::PlaceholderText);
  const int place_of_buttons = column->count();
  QWidget* explanation = add_page("why", "Explanation", finding_page(scene, index));
  explanation->hide();
  column->insertLayout(place_of_buttons, add_buttons(scene, explanation));
}

QLayout* FindingCard::add_buttons(const Scene& scene, QWidget* explanation) {
  auto* row = new QHBoxLayout;
  row->setContentsMargins(0, 3, 0, 0);
  row->setSpacing(8);
  const Finding& finding = scene.outline().comparison().diagnosis.findings[index_];
  const ModelInfo& model = scene.outline().comparison().model();
  const auto add_trial = [&](const QString& label, const std::string& help, PageLink link) {
    auto* button = new QPushButton(label, this);
    button->setObjectName("try_fix");
    button->setAccessibleName(QString("%1 for finding %2").arg(label).arg(index_ + 1));
    button->setToolTip(tooltip(plain(help + " The file is not changed.")));
    row->addWidget(button);
    connect(button, &QPushButton::clicked, this, [this, link] { emit link_clicked(link); });
  };
  if (finding.fix) {
    add_trial("Try the fix",
              "Run the candidate with the fix. " +
                  fix_outcome(finding, scene.outline().comparison().structure),
              {PageLink::Action::TryFix, index_});
  } else if (finding.quantizer && finding.members.size() < 2) {
    add_trial("Try without it", "Run the candidate with this quantizer bypassed.",
              {PageLink::Action::Bypass, *finding.quantizer});
  } else if (finding.cause == Cause::Spread && !model.quantizers.empty() &&
             !is_torchscript(model) && !model.deployment) {
    add_trial("Repair…", "Search for many small changes that help together, and save a copy.",
              {PageLink::Action::Repair});
  } else if (has_reproducer(finding, model)) {
    add_trial("Export…", "Write this stretch as a small model, with its inputs and results.",
              {PageLink::Action::ExportReproducer, index_});
  }
  auto* why = new QPushButton("Why?", this);
  why->setObjectName("explain");
  why->setAccessibleName(QString("Explain finding %1").arg(index_ + 1));
  why->setCheckable(true);
  row->addWidget(why);
  row->addStretch();
  setTabOrder(why, explanation);
  connect(why, &QPushButton::toggled, explanation, &QWidget::setVisible);
  return row;
}

void FindingCard::mark_selection(std::optional<Item> item) {
  is_selected_ = item == Item{false, block_};
  update();
}

void FindingCard::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(is_selected_ ? QPen(theme_.accent, 2) : QPen(theme_.border, 1));
  painter.setBrush(theme_.card);
  const double inset = painter.pen().widthF() / 2;
  painter.drawRoundedRect(QRectF(rect()).adjusted(inset, inset, -inset, -inset), 7, 7);
  paint_number(painter, text_painter_, {margin + 9, 18}, index_ + 1, theme_.strong(tone_),
               theme_.text_on(tone_));
}

void FindingCard::mouseReleaseEvent(QMouseEvent* event) {
  if (event->button() == Qt::LeftButton && block_ != none) {
    emit link_clicked({PageLink::Action::GoToBlock, block_});
  }
}

}  // namespace twinlens
