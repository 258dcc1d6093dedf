// Paints a card: the box of a block or of a closed group, and the labels on its wires.

#include <QPainterPath>
#include <algorithm>
#include <cmath>

#include "core/base/printable.h"
#include "core/diagram/sizes.h"
#include "core/diagram/what_if.h"
#include "core/text/difference_text.h"
#include "core/text/wording.h"
#include "ui/paint/card_marks.h"
#include "ui/paint/graph_painter.h"
#include "ui/paint/text.h"

namespace twinlens {
namespace {

// Paints one card in one pane, from the top down.
class CardPainter {
 public:
  CardPainter(const PaintContext& context, const Placement& placement)
      : context_(context),
        outline_(context.scene.outline()),
        colouring_(*context.scene.colouring),
        theme_(context.scene.theme()),
        item_(placement.item),
        info_(outline_.item_info(placement.item)),
        placement_(placement),
        area_(rectangle(placement.area)),
        y_(area_.top()) {}

  void paint() {
    if (!info_.sides[context_.side]) {
      paint_placeholder();
      return;
    }
    if (placement_.is_context) {
      paint_context();
      return;
    }
    paint_background();
    const std::size_t output = outline_.output_of(item_);
    paint_header(outline_.measurement(output));
    if (!is_review()) paint_stubs_above();
    if (item_.is_group) {
      paint_summary(outline_.groups[item_.index]);
    } else {
      for (const Sides<std::size_t>& row : outline_.blocks[item_.index].rows) paint_row(row);
    }
    for (const std::string& change : info_.changes) paint_change(plain(change));
    if (const std::size_t readers = info_.stubs[context_.side].readers;
        readers > 0 && !is_review()) {
      paint_stub("also read by " + plain(counted(readers, "later node")) + " →");
    }
    paint_finding_pins(context_, placement_);
    if (!context_.shows_text()) return;
    if (output != none) paint_wire_labels(outline_.blocks[output]);
    paint_note_number(context_, placement_);
  }

 private:
  // Paints a line of text if the zoom makes it readable, and returns the painted width.
  double write(const QRectF& box, const QString& text, TextStyle style, const QColor& colour,
               Qt::Alignment alignment = Qt::AlignLeft,
               Qt::TextElideMode elision = Qt::ElideRight) const {
    if (style == TextStyle::Small ? !context_.shows_small_text() : !context_.shows_text()) return 0;
    return context_.text_painter.draw(context_.painter, box, text, style, colour, alignment,
                                      elision);
  }

  // Returns the card's next horizontal strip, and moves down past it.
  QRectF next_strip(double height) {
    y_ += height;
    return {area_.left() + sizes::padding, y_ - height, area_.width() - (2 * sizes::padding),
            height};
  }

  bool is_review() const { return context_.scene.drawing().is_review; }

  bool is_unmatched() const {
    return !item_.is_group && outline_.blocks[item_.index].kind == Block::Kind::Unmatched;
  }

  bool has_what_if() const {
    return context_.side == Candidate && contains_what_if(outline_, item_);
  }
  bool is_in_float() const {
    return context_.side == Candidate && is_kept_in_float(outline_, item_);
  }

  // How the what-if changes a quantizer at the node; null if it does not, and in the reference's
  // pane.
  const ChangeSet::Rounding* rounding_at(std::size_t node,
                                         std::optional<QuantizerKind> kind = {}) const {
    return context_.side == Candidate ? what_if_rounding(outline_, node, kind) : nullptr;
  }

  // The text for `rounding_at`; empty where that is null.
  QString what_if_label(std::size_t node, std::optional<QuantizerKind> kind = {}) const {
    const ChangeSet::Rounding* rounding = rounding_at(node, kind);
    return rounding != nullptr ? plain(rounding_text(*rounding)) : QString();
  }

  // Paints a dashed placeholder for an item that only the other model has.
  void paint_placeholder() const {
    context_.box(area_, 6, {}, QPen(theme_.border, 1, Qt::DashLine));
    write(area_, QString("only in the %1").arg(side_name(opposite(context_.side))),
          TextStyle::Small, theme_.muted, Qt::AlignHCenter);
  }

  // Paints an unchanged neighbour in a review, as one faint line.
  void paint_context() const {
    context_.box(area_, 6, theme_.canvas, QPen(theme_.border, 1));
    const QRectF line = area_.adjusted(8, 0, -8, 0);
    const std::vector<std::size_t>& nodes = outline_.blocks[item_.index].nodes[context_.side];
    const std::optional<Metatype> metatype = outline_.blocks[item_.index].metatype;
    const double used = nodes.empty() || !metatype
                            ? 0
                            : write(line, plain(metatype_name(*metatype)), TextStyle::Small,
                                    theme_.muted, Qt::AlignRight);
    write(line.adjusted(0, 0, -used - 8, 0), title(), TextStyle::Body, theme_.muted, Qt::AlignLeft,
          Qt::ElideLeft);
  }

  void paint_background() const {
    QColor fill = theme_.card;
    QPen pen(item_.is_group ? theme_.wire : theme_.border, 1);
    if (!colouring_.colours_nodes()) {
      const std::string& tone = colouring_.item_tone(item_);
      fill = context_.shows_text() ? theme_.tint(tone) : theme_.strong(tone);
      pen.setColor(theme_.strong(tone));
    }
    if (has_what_if() || (info_.status == DiffStatus::Changed && !item_.is_group)) {
      pen = QPen(theme_.strong("changed"), 2);
    }
    if (is_unmatched()) {
      pen = QPen(theme_.strong(context_.side == Reference ? "removed" : "added"), 2, Qt::DashLine);
    }
    // A closed group looks like a stack of two cards, to show that it has more inside.
    if (item_.is_group && context_.shows_text()) {
      context_.box(area_.translated(3, -3), 6, fill, pen);
    }
    context_.box(area_, 6, fill, pen);
    if (item_.is_group && !context_.shows_text() && colouring_.colours_nodes()) {
      paint_mix(context_, item_.index, area_.adjusted(2, sizes::header, -2, -2));
    }
  }

  // The short text beside a pair's SQNR in the candidate's pane: a doubt about the match, or a
  // finite local SQNR. Empty if neither applies.
  QString remark() const {
    const Pair* pair =
        item_.is_group || context_.side == Reference ? nullptr : outline_.pair(item_.index);
    if (pair == nullptr) return {};
    const PairMeasurements& figures = outline_.pair_figures(item_.index);
    if (figures.is_doubtful) return "doubtful match";
    const std::optional<double> db = sortable_db(if_any(figures.local));
    return db && std::isfinite(*db) ? QString("local %1").arg(*db, 0, 'f', 1) : QString();
  }

  // The card's title. Where a removed operator and its replacement share a block, each pane shows
  // the name of its own model's node.
  QString title() const {
    std::string name = info_.name;
    if (is_unmatched() && info_.status == DiffStatus::Changed) {
      const std::size_t id = outline_.blocks[item_.index].nodes[context_.side][0];
      name = qualified_name(outline_.model(context_.side).nodes[id]);
    }
    return plain(is_review() ? name : outline_.short_name(name, item_));
  }

  // Whether the remark fits beside the whole title. A doubt is shown even if it does not.
  bool has_room_for(const QString& remark, double width) const {
    return context_.shows_small_text() &&
           (outline_.pair_figures(item_.index).is_doubtful ||
            context_.text_painter.width(remark, TextStyle::Small) + 8 +
                    context_.text_painter.width(title(), TextStyle::Bold) <
                width);
  }

  void paint_header(const Measurement* measurement) {
    QRectF strip = next_strip(sizes::header).adjusted(4, 0, 0, 0);
    if (context_.side == Candidate) {
      strip.setRight(strip.right() - context_.sqnr_pill(strip, measurement) - 4);
    }
    if (is_in_float()) {
      strip.setRight(strip.right() - context_.what_if_tag(strip, "in float", Qt::AlignRight) - 4);
    } else if (const QString word = remark();
               !word.isEmpty() && has_room_for(word, strip.width())) {
      strip.setRight(strip.right() -
                     write(strip, word, TextStyle::Small, theme_.muted, Qt::AlignRight) - 6);
    }
    if (is_unmatched()) {
      const QString word = context_.side == Reference ? "− removed" : "+ added";
      strip.setRight(strip.right() -
                     write(strip, word, TextStyle::Small, theme_.text, Qt::AlignRight) - 6);
    }
    if (!context_.shows_text()) return;
    if (item_.is_group) {
      strip.setLeft(strip.left() + write(strip, "▸ ", TextStyle::Body, theme_.text));
    }
    write(strip, title(), TextStyle::Bold, theme_.text, Qt::AlignLeft, Qt::ElideLeft);
  }

  void paint_stub(const QString& label) {
    write(next_strip(sizes::stub_row).adjusted(4, -2, -4, -2), label, TextStyle::Small,
          theme_.muted, Qt::AlignLeft, Qt::ElideMiddle);
  }

  void paint_stubs_above() {
    if (sizes::stubs_above(info_) == 0) return;
    const std::vector<std::size_t>& sources = info_.stubs[context_.side].sources;
    QString label;
    if (!sources.empty()) label = "→ from " + plain(outline_.short_name({false, sources[0]}));
    if (sources.size() > 1) label += QString(" and %1 more").arg(sources.size() - 1);
    paint_stub(label);
  }

  // Paints a closed group's body: its class, its size or, in the candidate's pane, its worst SQNR,
  // and its mix of colours.
  void paint_summary(const Group& group) {
    const QColor muted = blend(theme_.muted, theme_.text, colouring_.colours_nodes() ? 0 : 0.6F);
    QRectF line = next_strip(sizes::row).adjusted(4, -2, 0, -2);
    const QRectF bar = next_strip(sizes::mix_bar).adjusted(4, 1, -4, -3);
    if (has_what_if()) {
      line.setRight(line.right() - context_.what_if_tag(line, "what-if inside", Qt::AlignRight));
    } else if (context_.side == Candidate && group.worst != none) {
      line.setRight(line.right() - context_.sqnr_pill(line, outline_.measurement(group.worst)) - 5);
      line.setRight(line.right() - write(line, "worst", TextStyle::Small, muted, Qt::AlignRight));
    } else {
      line.setRight(line.right() - 4);
      line.setRight(line.right() - write(line, plain(counted(group.end - group.begin, "node")),
                                         TextStyle::Small, muted, Qt::AlignRight));
    }
    write(line.adjusted(0, 0, -6, 0), plain(group.type), TextStyle::Small, muted);
    if (context_.shows_text()) paint_mix(context_, item_.index, bar);
  }

  // Paints a line that says what changed. It stands out in the candidate's pane.
  void paint_change(const QString& text) {
    const QRectF strip = next_strip(sizes::change_row).adjusted(0, 1, 0, 0);
    if (context_.side == Candidate) context_.painter.fillRect(strip, theme_.tint("changed"));
    write(strip.adjusted(9, 0, -4, 0), text, TextStyle::Small,
          context_.side == Candidate ? theme_.text : theme_.muted);
  }

  // A pair is named after its main operator's module. For a node from another module, such as a
  // fused batch norm, this returns the part of that module's path that differs; otherwise nothing.
  QString other_module(const NodeInfo& node) const {
    const std::string_view module = node.module;
    if (node.kind != NodeKind::Operator || info_.name.starts_with(module)) return {};
    const auto differs = std::ranges::mismatch(module, info_.name).in1 - module.begin();
    std::size_t start = module.rfind('.', static_cast<std::size_t>(differs)) + 1;
    // A bare index into a Sequential would look like a count, so include its parent's name.
    if (start > 1 && module.find_first_not_of("0123456789", start) == std::string_view::npos) {
      start = module.rfind('.', start - 2) + 1;
    }
    return plain(module.substr(start));
  }

  void paint_row(const Sides<std::size_t>& row) {
    const QRectF strip = next_strip(sizes::row).adjusted(0, 1, 0, -1);
    QRectF line(strip.left() + 9, strip.top(), strip.width() - 14, sizes::row - 2);
    const bool is_quantizer =
        row[Candidate] != none &&
        outline_.model(Candidate).nodes[row[Candidate]].kind == NodeKind::Quantizer;
    // A pair that is kept in float runs the reference's operators.
    const Side side = is_in_float() && !is_quantizer ? Reference : context_.side;
    if (row[side] == none) {
      const NodeInfo& opposite_node = outline_.model(opposite(side)).nodes[row[opposite(side)]];
      // The operators that quantizing adds to a layer, such as its rescaling, were never folded.
      const bool is_added = side == Reference && info_.status == DiffStatus::Quantized &&
                            opposite_node.metatype != Metatype::Normalisation;
      if (context_.shows_text() && opposite_node.kind == NodeKind::Operator && !is_added) {
        write(line, operator_label(opposite_node) + " folded in", TextStyle::Small, theme_.muted);
      }
      return;
    }
    const NodeInfo& node = outline_.model(side).nodes[row[side]];
    fill_row(strip, side, row[side]);
    if (!context_.shows_text()) return;
    if (&row == outline_.blocks[item_.index].rows.data()) {
      line.setRight(line.right() - paint_histogram(line));
    }
    const QString kernel_change = what_if_label(row[Candidate], QuantizerKind::Kernel);
    if (const QString change = is_quantizer ? what_if_label(row[Candidate]) : kernel_change;
        !change.isEmpty()) {
      line.setRight(line.right() - context_.what_if_tag(line, change, Qt::AlignRight) - 4);
    }
    line.setLeft(line.left() + write(line, operator_label(node), TextStyle::Body, theme_.text) + 8);
    if (!context_.shows_small_text()) return;
    line.setLeft(line.left() + paint_weight(line, row, side) + 8);
    const QString rest =
        &row == &outline_.blocks[item_.index].rows.back() ? folded_label() : QString();
    const QString aside = rest.isEmpty() ? other_module(node) : rest;
    if (context_.text_painter.width(aside, TextStyle::Small) < line.width()) {
      write(line, aside, TextStyle::Small, theme_.muted, Qt::AlignRight);
    }
  }

  // "+ dropout" for a block with no-ops folded into it; otherwise empty.
  QString folded_label() const {
    const std::vector<std::size_t>& folded = outline_.blocks[item_.index].folded_pairs;
    if (folded.empty()) return {};
    const std::size_t node = outline_.comparison().pairs()[folded[0]].main_node(context_.side);
    return node == none ? QString()
                        : "+ " + operator_label(outline_.model(context_.side).nodes[node]);
  }

  // Paints the type and shape of a row's weight, or what the what-if does to it. Returns the width.
  double paint_weight(const QRectF& line, const Sides<std::size_t>& row, Side side) const {
    const QString weight = weight_label(outline_.model(side).nodes[row[side]]);
    if (weight.isEmpty()) return 0;
    if (rounding_at(row[Candidate], QuantizerKind::Kernel) != nullptr) {
      return context_.what_if_tag(line, "reference's weight", Qt::AlignLeft);
    }
    if (const QString change = what_if_label(row[Candidate], QuantizerKind::Weight);
        side == Candidate && !change.isEmpty()) {
      return context_.what_if_tag(line, "weight: " + change, Qt::AlignLeft);
    }
    return write(line, weight, TextStyle::Small, blend(theme_.muted, theme_.text, 0.4F));
  }

  void fill_row(const QRectF& strip, Side side, std::size_t node) const {
    if (colouring_.colours_nodes()) {
      const std::string& tone = colouring_.node_tone(side, node);
      context_.painter.fillRect(strip,
                                context_.shows_text() ? theme_.tint(tone) : theme_.strong(tone));
      if (context_.shows_text()) {
        context_.painter.fillRect(strip.adjusted(0, 0, 4 - strip.width(), 0), theme_.strong(tone));
      }
    } else if (context_.shows_text()) {
      context_.painter.fillRect(strip,
                                blend(theme_.tint(colouring_.item_tone(item_)), theme_.card, 0.6F));
    }
  }

  // Paints a small histogram of the pair's values at the right of `line`, and returns its width.
  // Counts are on a log scale that both panes share.
  double paint_histogram(const QRectF& line) const {
    const Measurement* measurement = outline_.pair_figures(item_.index).activation();
    if (!context_.shows_histograms() || measurement == nullptr || !measurement->histogram) return 0;
    const Sides<std::vector<std::uint64_t>>& counts = measurement->histogram->counts;
    std::uint64_t peak = 1;
    for (const auto& bins : counts) {
      for (const std::uint64_t count : bins) peak = std::max(peak, count);
    }
    const QRectF plot(line.right() - 48, line.top() + 2, 48, line.height() - 4);
    const std::vector<std::uint64_t>& bins = counts[context_.side];
    const double step = plot.width() / static_cast<double>(std::max<std::size_t>(bins.size(), 1));
    QPolygonF shape{plot.bottomLeft()};
    for (std::size_t bin = 0; bin < bins.size(); ++bin) {
      const double share =
          std::log1p(static_cast<double>(bins[bin])) / std::log1p(static_cast<double>(peak));
      const QPointF left(plot.left() + (step * static_cast<double>(bin)),
                         plot.bottom() - (plot.height() * share));
      shape << left << left + QPointF(step, 0);
    }
    context_.painter.setPen(QPen(theme_.border, 0.5));
    context_.painter.drawLine(plot.bottomLeft(), plot.bottomRight());
    context_.painter.setPen(Qt::NoPen);
    context_.painter.setBrush(theme_.series[context_.side]);
    context_.painter.drawPolygon(shape << plot.bottomRight());
    return plot.width() + 4;
  }

  // Paints a quantizer as a diamond on the wire at height `y`, hollow if the what-if bypasses it.
  // `is_skipped` says that it is bypassed because its pair is kept in float.
  void paint_quantizer(std::size_t quantizer, double y, bool is_skipped) const {
    if (quantizer == none) return;
    const QuantizerInfo& info = outline_.model(context_.side).quantizers[quantizer];
    const QPointF centre(area_.center().x(), y);
    const std::array diamond{centre + QPointF(0, -5), centre + QPointF(5, 0),
                             centre + QPointF(0, 5), centre + QPointF(-5, 0)};
    const QColor colour = theme_.strong("quantize");
    context_.painter.setPen(QPen(colour.darker(150), 0.8));
    const ChangeSet::Rounding* rounding = is_skipped ? nullptr : rounding_at(info.nodes[0]);
    const bool is_bypassed = is_skipped || (rounding != nullptr && rounding->is_bypass());
    const QString change = is_bypassed ? "bypassed" : what_if_label(info.nodes[0]);
    context_.painter.setBrush(is_bypassed ? theme_.card : colour);
    context_.painter.drawConvexPolygon(diamond.data(), diamond.size());
    const QRectF left(area_.left(), y - 7, (area_.width() / 2) - 9, 14);
    if (!change.isEmpty()) {
      context_.what_if_tag(left, change, Qt::AlignRight);
      return;
    }
    const QString type = plain(dtype_text(info));
    write(left, info.is_dynamic ? "dynamic " + type : type, TextStyle::Small, theme_.text,
          Qt::AlignRight);
  }

  // Paints the quantizers on the card's wires, and the data type and shape of `output`'s result.
  void paint_wire_labels(const Block& output) const {
    if (!item_.is_group) {
      paint_quantizer(output.quantizer_above[context_.side], area_.top() - 12, is_in_float());
    }
    paint_quantizer(output.quantizer_below[context_.side], area_.bottom() + 9, false);
    const std::vector<std::size_t>& nodes = output.nodes[context_.side];
    if (nodes.empty() || !context_.shows_small_text()) return;
    const std::vector<TensorInfo>& results =
        outline_.model(context_.side).nodes[nodes.back()].results;
    if (results.empty()) return;
    // The data type goes left of the wire, unless a quantizer's label is there. The shape goes
    // right.
    const QRectF left(area_.left(), area_.bottom() + 2, (area_.width() / 2) - 9, 14);
    if (output.quantizer_below[context_.side] == none && results[0].dtype() != DType::Unknown) {
      write(left, plain(dtype_text(results[0])), TextStyle::Small, theme_.muted, Qt::AlignRight);
    }
    write(left.translated(left.width() + 18, 0).adjusted(0, 0, 12, 0), shape_label(results[0]),
          TextStyle::Small, theme_.muted);
  }

  const PaintContext& context_;
  const Outline& outline_;
  const Colouring& colouring_;
  const Theme& theme_;
  Item item_;
  const ItemInfo& info_;
  const Placement& placement_;
  QRectF area_;
  double y_;  // The top of the next strip.
};

}  // namespace

void paint_card(const PaintContext& context, const Placement& placement) {
  CardPainter(context, placement).paint();
}

}  // namespace twinlens
