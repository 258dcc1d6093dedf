#include "ui/session/selection.h"

#include <algorithm>
#include <utility>

namespace twinlens {
namespace {

constexpr std::size_t longest_history = 50;

}  // namespace

Selection::Selection(Session& session) : session_(session), jobs_(this) {
  connect(&session, &Session::outline_changed, this, &Selection::follow_outline);
  // This waits for `redrawn`, since the graphs first restore their place in the new layout.
  connect(&session, &Session::redrawn, this, [this] {
    if (session_.layout_jobs().is_busy() || !std::exchange(revealing_, false)) return;
    if (const auto current = item()) emit wants_in_view(*current);
  });
  connect(&session, &Session::replaced, this, [this](const std::optional<View>& view) {
    if (!view || !view->selected) return;
    if (const auto block = session_.scene().outline().find_block(*view->selected)) {
      select(Item{false, *block});
    }
  });
}

void Selection::follow_outline(const Scene& before) {
  const auto translated = [&](std::optional<Item> old) -> std::optional<Item> {
    if (!old || before.is_empty()) return std::nullopt;
    return session_.scene().outline().translate(before.outline(), *old);
  };
  std::vector<Item> history;
  std::size_t place = 0;
  for (std::size_t at = 0; at < history_.size(); ++at) {
    if (const auto entry = translated(history_[at])) history.push_back(*entry);
    if (at < place_) place = history.size();
  }
  history_ = std::move(history);
  place_ = place;
  // No `selected` is emitted: each panel reads the selection when it hears of the new outline.
  highlights_ = {.selected = translated(item())};
  if (const auto current = item(); current && tracing_) {
    highlights_.relations = trace(session_.scene().outline(), *current);
  }
  search(pattern_);
}

const Pair* Selection::pair() const {
  const std::optional<Item> current = item();
  return current && !current->is_group ? session_.scene().outline().pair(current->index) : nullptr;
}

std::string Selection::module_name() const {
  const std::optional<Item> current = item();
  if (!current || !current->is_group) return {};
  const Group& group = session_.scene().outline().groups[current->index];
  return group.is_synthetic ? "" : group.name;
}

std::string Selection::pair_or_module_name() const {
  return pair() != nullptr ? pair()->name : module_name();
}

std::optional<std::size_t> Selection::quantizer() const {
  const std::optional<Item> current = item();
  if (!current || current->is_group) return std::nullopt;
  const Outline& outline = session_.scene().outline();
  if (outline.is_alone()) return std::nullopt;
  std::vector<std::size_t> inside = outline.quantizers_in(Candidate, current->index);
  for (const Finding& finding : outline.comparison().diagnosis.findings) {
    if (finding.quantizer && std::ranges::count(inside, *finding.quantizer) > 0) {
      return finding.quantizer;
    }
  }
  std::ranges::stable_partition(
      inside, [&](std::size_t at) { return outline.model(Candidate).quantizers[at].is_weight(); });
  return inside.empty() ? std::nullopt : std::optional(inside.back());
}

void Selection::apply(std::optional<Item> item) {
  highlights_.selected = item;
  highlights_.relations.clear();
  if (item && tracing_) highlights_.relations = trace(session_.scene().outline(), *item);
  emit selected();
  emit highlights_changed();
}

void Selection::select(std::optional<Item> item) {
  if (item == highlights_.selected) return;
  if (item && (place_ == 0 || history_[place_ - 1] != *item)) {
    history_.resize(place_);
    history_.push_back(*item);
    if (history_.size() > longest_history) history_.erase(history_.begin());
    place_ = history_.size();
  }
  apply(item);
}

void Selection::reveal(Item item) {
  revealing_ = session_.open_modules_around(item);
  if (!revealing_) emit wants_in_view(item);
}

void Selection::go_to(Item item) {
  select(item);
  reveal(item);
}

void Selection::hover(std::optional<Item> item) {
  if (std::exchange(highlights_.hovered, item) != item) emit highlights_changed();
}

void Selection::set_tracing(bool tracing) {
  tracing_ = tracing;
  apply(item());
}

bool Selection::step(Stops stops, int direction) {
  if (session_.scene().is_empty()) return false;
  const Outline& outline = session_.scene().outline();
  std::vector<std::size_t> blocks = highlights_.found;
  if (stops != Stops::Matches) {
    blocks = stops == Stops::Worst ? worst_blocks(outline) : changed_blocks(outline);
  }
  if (blocks.empty()) return false;

  // If the selection is not in the list, `position` is the entry that a step forwards lands on.
  auto position = blocks.begin();
  bool on_stop = false;
  if (const auto current = item()) {
    const std::size_t block = outline.blocks_of(*current).first;
    position = stops == Stops::Worst ? std::ranges::find(blocks, block)
                                     : std::ranges::lower_bound(blocks, block);
    on_stop = !current->is_group && position != blocks.end() && *position == block;
  }
  const std::ptrdiff_t count = std::ssize(blocks);
  const std::ptrdiff_t next =
      position - blocks.begin() + (on_stop || direction < 0 ? direction : 0);
  go_to({false, blocks[static_cast<std::size_t>((next + count) % count)]});
  return true;
}

bool Selection::can_step_history(int direction) const {
  return direction > 0 ? place_<history_.size() : place_>(item() ? 1U : 0U);
}

void Selection::step_history(int direction) {
  if (!can_step_history(direction)) return;
  if (direction > 0) {
    ++place_;
  } else if (item()) {
    --place_;
  }
  const Item entry = history_[place_ - 1];
  apply(entry);
  reveal(entry);
}

void Selection::search(const QRegularExpression& pattern) {
  pattern_ = pattern;
  const auto show = [this](std::vector<std::size_t> blocks) {
    highlights_.found = std::move(blocks);
    emit found();
    emit highlights_changed();
  };
  if (pattern.pattern().isEmpty() || !pattern.isValid() || session_.scene().is_empty()) {
    jobs_.cancel();
    show({});
    return;
  }
  jobs_.start(
      [show, pattern, outline = session_.scene().diagram.outline](const Progress& progress) {
        const auto fits = [&](const std::string& text) {
          return pattern.match(QString::fromStdString(text)).hasMatch();
        };
        return [show, blocks = search_blocks(*outline, fits, progress)] { show(blocks); };
      });
}

}  // namespace twinlens
