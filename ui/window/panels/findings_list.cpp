#include "ui/window/panels/findings_list.h"

#include <QPushButton>
#include <QScrollBar>
#include <QVBoxLayout>

#include "core/text/finding_summary.h"
#include "ui/window/panels/finding_card.h"
#include "ui/window/panels/item_text.h"
#include "ui/window/panels/page_view.h"

namespace twinlens {
namespace {

// Cards take a while to make, so a long list comes in batches.
constexpr std::size_t cards_in_a_batch = 8;

// The block of the first finding that explains error, or `none`.
std::size_t first_blamed(const Outline& outline) {
  const std::vector<Finding>& findings = outline.comparison().diagnosis.findings;
  const auto first = std::ranges::find_if(findings, explains_error);
  return first == findings.end()
             ? none
             : outline.cache.finding_blocks[static_cast<std::size_t>(first - findings.begin())];
}

}  // namespace

FindingsList::FindingsList(Workspace& workspace)
    : workspace_(workspace),
      column_(new QVBoxLayout),
      more_(new QPushButton("Show more findings")),
      notes_(new PageView("findings", "About the findings")) {
  setAccessibleName("Findings");
  setFrameShape(NoFrame);
  setWidgetResizable(true);
  setMinimumWidth(230);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  notes_->fit_to_text();
  notes_->viewport()->setAutoFillBackground(false);
  column_->setContentsMargins(8, 4, 8, 8);
  column_->setSpacing(8);
  column_->addWidget(more_);
  column_->addWidget(notes_);
  column_->addStretch(1);
  auto* content = new QWidget;
  content->setLayout(column_);
  setWidget(content);

  const Session& session = workspace.session;
  connect(notes_, &PageView::link_clicked, this, &FindingsList::link_clicked);
  connect(more_, &QPushButton::clicked, this, &FindingsList::add_cards);
  connect(&workspace.selection, &Selection::selected, this, &FindingsList::mark_selection);
  connect(&session, &Session::looks_changed, this, &FindingsList::follow_scene);
  connect(&session, &Session::outline_changed, this,
          [this](const Scene& before) { is_opening_ = before.is_empty(); });
  connect(&session, &Session::redrawn, this, [this] { go_to_first_finding(true); });
  connect(&session, &Session::replaced, this, [this](const std::optional<View>& view) {
    is_opening_ = false;
    led_to_.clear();
    go_to_first_finding(!view);
  });
}

void FindingsList::show_recipe() { verticalScrollBar()->setValue(notes_->y()); }

void FindingsList::follow_scene() {
  const Scene& scene = workspace_.session.scene();
  if (scene.is_empty() || (outline_.lock() == scene.diagram.outline && is_dark_ == scene.dark)) {
    return;
  }
  outline_ = scene.diagram.outline;
  is_dark_ = scene.dark;
  for (FindingCard* card : std::exchange(cards_, {})) {
    card->hide();
    card->deleteLater();
    column_->removeWidget(card);
  }
  notes_->setHtml(findings_page(scene));
  add_cards();
}

void FindingsList::add_cards() {
  const Scene& scene = workspace_.session.scene();
  const Comparison& comparison = scene.outline().comparison();
  const Comparison* unchanged = workspace_.history.without_what_if(scene.outline());
  const std::size_t count = comparison.diagnosis.findings.size();
  for (const std::size_t end = std::min(cards_.size() + cards_in_a_batch, count);
       cards_.size() < end;) {
    auto* card =
        new FindingCard(scene, unchanged != nullptr ? *unchanged : comparison, cards_.size());
    column_->insertWidget(static_cast<int>(cards_.size()), card);
    cards_.push_back(card);
    connect(card, &FindingCard::link_clicked, this, &FindingsList::link_clicked);
  }
  more_->setVisible(cards_.size() < count);
  mark_selection();
}

void FindingsList::mark_selection() {
  for (FindingCard* card : cards_) card->mark_selection(workspace_.selection.item());
}

// The first finding can change while a diagnosis runs. The selection follows it, until the user
// selects something else.
void FindingsList::go_to_first_finding(bool may_move) {
  const Scene& scene = workspace_.session.scene();
  if (is_opening_ || scene.is_empty()) return;
  const Outline& outline = scene.outline();
  const std::size_t block = first_blamed(outline);
  if (block == none || outline.blocks[block].name == led_to_) return;
  const std::optional<Item> selected = workspace_.selection.item();
  const bool is_free = !selected || outline.item_info(*selected).name == led_to_;
  led_to_ = outline.blocks[block].name;
  if (may_move && is_free) workspace_.selection.go_to({false, block});
}

}  // namespace twinlens
