// Paints a card: the box of a block or of a closed group, and the labels on its wires.

#include <QPainterPath>
#include <algorithm>
#include <cmath>

#include "core/base/printable.h"
#include "core/diagram/sizes.h"
#include "core/diagram/what_if.h"
#include "core/text/difference_text.h"
#include "core/text/wording.h"
#include "ui/paint/graph_painter.h"
#include "ui/paint/text.h"

namespace twinlens {
namespace {

// An operator's short name: "add_" for "aten::add_.Tensor". An unknown operator keeps its full
// name, since only the namespace may tell it from a known one.
QString operator_label(const NodeInfo& node) {
  std::string_view name = node.op;
  if (node.metatype == Metatype::Unknown) return plain(name);
  name.remove_prefix(std::min(name.find("::") + 2, name.size()));
  return plain(name.substr(0, name.find('.')));
}

QString type_label(const TensorInfo& tensor) {
  return tensor.type ? plain(dtype_text(tensor)) + ' ' + shape_label(tensor) : QString();
}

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
        area_(rectangle(placement.area)),
        y_(area_.top()) {}

  void paint() {
    if (!info_.sides[context_.side]) {
      paint_placeholder();
      return;
    }
    paint_background();
    const std::size_t output = outline_.output_of(item_);
    paint_header(outline_.measurement(output));
    paint_stubs_above();
    if (item_.is_group) {
      paint_summary(outline_.groups[item_.index]);
    } else {
      for (const Sides<std::size_t>& row : outline_.blocks[item_.index].rows) paint_row(row);
    }
    if (const std::size_t readers = info_.stubs[context_.side].readers; readers > 0) {
      paint_stub(QString("feeds %1 further on →").arg(readers));
    }
    if (!context_.shows_text()) return;
    if (output != none) paint_wire_labels(outline_.blocks[output]);
    paint_note_badge();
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

  void paint_background() const {
    QColor fill = theme_.card;
    QPen pen(item_.is_group ? theme_.muted : theme_.border, 1);
    if (!colouring_.colours_nodes()) {
      const std::string& tone = colouring_.item_tone(item_);
      fill = context_.shows_text() ? theme_.tint(tone) : theme_.strong(tone);
      pen.setColor(theme_.strong(tone));
    }
    if (has_what_if()) pen = QPen(theme_.strong("changed"), 2);
    if (is_unmatched()) {
      pen = QPen(theme_.strong(context_.side == Reference ? "removed" : "added"), 2, Qt::DashLine);
    }
    // A closed group looks like a stack of two cards, to show that it has more inside.
    if (item_.is_group && context_.shows_text()) {
      context_.box(area_.translated(3, -3), 6, fill, pen);
    }
    context_.box(area_, 6, fill, pen);
  }

  // The short text beside a pair's SQNR in the candidate's pane: a doubt about the match, a change,
  // or a finite local SQNR. Empty if none of these applies.
  QString remark() const {
    const Pair* pair =
        item_.is_group || context_.side == Reference ? nullptr : outline_.pair(item_.index);
    if (pair == nullptr) return {};
    const PairMeasurements& figures = outline_.pair_figures(item_.index);
    if (figures.is_doubtful) return "doubtful";
    if (pair->status == DiffStatus::Changed) return "≠ changed";
    if (pair->status == DiffStatus::Weights && !figures.local) return "≠ weights";
    const std::optional<double> db = sortable_db(if_any(figures.local));
    return db && std::isfinite(*db) ? QString("local %1").arg(*db, 0, 'f', 1) : QString();
  }

  // The card's title. Where a removed operator and its replacement share a block, each pane shows
  // the name of its own model's node.
  QString title() const {
    if (!is_unmatched() || info_.status != DiffStatus::Changed) {
      return plain(outline_.short_name(item_));
    }
    const std::size_t id = outline_.blocks[item_.index].nodes[context_.side][0];
    return plain(
        outline_.short_name(qualified_name(outline_.model(context_.side).nodes[id]), item_));
  }

  void paint_header(const Measurement* measurement) {
    QRectF strip = next_strip(sizes::header).adjusted(4, 0, 0, 0);
    if (context_.side == Candidate) {
      strip.setRight(strip.right() - context_.sqnr_pill(strip, measurement) - 4);
    }
    if (is_in_float()) {
      strip.setRight(strip.right() - context_.what_if_tag(strip, "in float", Qt::AlignRight) - 4);
    } else if (const QString word = remark(); !word.isEmpty()) {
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

  // Paints a closed group's body: its class and size and, in the candidate's pane, its worst SQNR
  // and most severe change.
  void paint_summary(const Group& group) {
    const QColor muted = blend(theme_.muted, theme_.text, colouring_.colours_nodes() ? 0 : 0.6F);
    const QRectF first = next_strip(sizes::row).adjusted(4, 0, -4, 0);
    const double used = write(first, QString::number(group.end - group.begin) + " inside",
                              TextStyle::Small, muted, Qt::AlignRight);
    write(first.adjusted(0, 0, -used - 6, 0), group.type.empty() ? "modules" : plain(group.type),
          TextStyle::Body, muted);
    QRectF second = next_strip(sizes::row).adjusted(4, 0, 0, 0);
    if (context_.side != Candidate) return;
    if (group.worst != none) {
      second.setRight(second.right() -
                      context_.sqnr_pill(second, outline_.measurement(group.worst)) - 5);
      second.setRight(second.right() -
                      write(second, "worst", TextStyle::Small, muted, Qt::AlignRight) - 5);
    }
    if (has_what_if()) {
      context_.what_if_tag(second, "what-if inside", Qt::AlignLeft);
      return;
    }
    const bool edited = is_edit(group.status);
    const QString change =
        group.status == DiffStatus::Weights ? "weights differ" : plain(status_name(group.status));
    write(second, edited ? "≠ changed inside" : change, TextStyle::Small,
          edited ? theme_.text : muted);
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
    const QRectF strip = next_strip(sizes::row_height(outline_, row)).adjusted(0, 1, 0, -1);
    QRectF line(strip.left() + 9, strip.top(), strip.width() - 14, sizes::row - 2);
    const bool is_quantizer =
        row[Candidate] != none &&
        outline_.model(Candidate).nodes[row[Candidate]].kind == NodeKind::Quantizer;
    // A pair that is kept in float runs the reference's operators.
    const Side side = is_in_float() && !is_quantizer ? Reference : context_.side;
    if (row[side] == none) {
      const NodeInfo& opposite_node = outline_.model(opposite(side)).nodes[row[opposite(side)]];
      if (context_.shows_text() && opposite_node.kind == NodeKind::Operator) {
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
    write(line, other_module(node), TextStyle::Small, theme_.muted, Qt::AlignRight, Qt::ElideLeft);
    if (strip.height() <= sizes::row || node.weights.empty()) return;
    const QRectF below(strip.left() + 9, line.bottom() - 3, strip.width() - 14, sizes::weight_line);
    if (!kernel_change.isEmpty()) {
      context_.what_if_tag(below.translated(0, 1.5), "the reference's weight", Qt::AlignLeft);
    } else if (const QString change = what_if_label(row[Candidate], QuantizerKind::Weight);
               side == Candidate && !change.isEmpty()) {
      context_.what_if_tag(below.translated(0, 1.5), "weight quantizer: " + change, Qt::AlignLeft);
    } else {
      write(below, "weight " + type_label(node.weights[0]), TextStyle::Small,
            blend(theme_.muted, theme_.text, 0.3F));
    }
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
    const QRectF plot(line.right() - 64, line.top() + 1, 64, line.height() - 6);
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

  void paint_note_badge() const {
    const auto& numbers = context_.scene.note_numbers;
    const auto [begin, end] = outline_.blocks_of(item_);
    const auto note = numbers.lower_bound(begin);
    if (note == numbers.end() || note->first >= end) return;
    context_.note_badge({area_.left() - 16, area_.top() - 15}, note->second);
  }

  const PaintContext& context_;
  const Outline& outline_;
  const Colouring& colouring_;
  const Theme& theme_;
  Item item_;
  const ItemInfo& info_;
  QRectF area_;
  double y_;  // The top of the next strip.
};

}  // namespace

void paint_card(const PaintContext& context, const Placement& placement) {
  CardPainter(context, placement).paint();
}

}  // namespace twinlens
