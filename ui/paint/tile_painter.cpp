// The inside of a block or of a closed module.

#include <QPainterPath>
#include <algorithm>
#include <cmath>

#include "core/base/printable.h"
#include "core/diagram/metrics.h"
#include "core/diagram/what_if.h"
#include "core/report/wording.h"
#include "ui/paint/graph_painter.h"
#include "ui/paint/text.h"

namespace twinlens {
namespace {

// "add_" for "aten::add_.Tensor". An unknown operator keeps its namespace, which is all that tells
// it from a known one.
QString operator_label(const NodeInfo& node) {
  std::string_view name = node.op;
  if (node.metatype == "unknown") return plain(name);
  name.remove_prefix(std::min(name.find("::") + 2, name.size()));
  return plain(name.substr(0, name.find('.')));
}

QString type_label(const TensorInfo& tensor) {
  return tensor.dtype.empty() ? QString() : plain(tensor.dtype) + ' ' + shape_label(tensor.shape);
}

class TilePainter {
 public:
  TilePainter(const Brushwork& work, const Tile& tile)
      : work_(work),
        outline_(work.scene.outline()),
        shading_(*work.scene.shading),
        theme_(work.scene.theme()),
        item_(tile.item),
        member_(outline_.member(tile.item)),
        area_(rectangle(tile.area)),
        y_(area_.top()) {}

  void paint() {
    if (!member_.sides[work_.side]) {
      paint_absence();
      return;
    }
    paint_card();
    const std::size_t output = outline_.output_of(item_);
    paint_header(outline_.measurement(output));
    paint_stubs_above();
    if (item_.is_group) {
      paint_summary(outline_.groups[item_.index]);
    } else {
      for (const Sides<std::size_t>& row : outline_.blocks[item_.index].rows) paint_row(row);
    }
    if (const std::size_t readers = member_.stubs[work_.side].readers; readers > 0) {
      paint_stub(QString("feeds %1 further on →").arg(readers));
    }
    if (!work_.shows_text()) return;
    if (output != none) paint_wire_labels(outline_.blocks[output]);
    paint_note_badge();
  }

 private:
  double write(const QRectF& box, const QString& text, Face face, const QColor& colour,
               Qt::Alignment alignment = Qt::AlignLeft,
               Qt::TextElideMode elision = Qt::ElideRight) const {
    if (face == Face::Small ? !work_.shows_small_text() : !work_.shows_text()) return 0;
    return work_.lettering.draw(work_.painter, box, text, face, colour, alignment, elision);
  }

  // The next strip down the card.
  QRectF take(double height) {
    y_ += height;
    return {area_.left() + metrics::padding, y_ - height, area_.width() - (2 * metrics::padding),
            height};
  }

  bool is_unmatched() const {
    return !item_.is_group && outline_.blocks[item_.index].kind == Block::Kind::Unmatched;
  }

  bool is_supposed() const { return work_.side == Candidate && holds_what_if(outline_, item_); }
  bool is_in_float() const { return work_.side == Candidate && is_kept_in_float(outline_, item_); }
  QString supposed_at(std::size_t node, std::string_view kind = {}) const {
    return work_.side == Candidate ? plain(supposed_rounding(outline_, node, kind)) : QString();
  }

  void paint_absence() const {
    work_.box(area_, 6, {}, QPen(theme_.border, 1, Qt::DashLine));
    write(area_, QString("only in the %1").arg(side_name(opposite(work_.side))), Face::Small,
          theme_.muted, Qt::AlignHCenter);
  }

  void paint_card() const {
    QColor fill = theme_.card;
    QPen pen(item_.is_group ? theme_.muted : theme_.border, 1);
    if (!shading_.colours_nodes()) {
      const std::string& tone = shading_.item_tone(item_);
      fill = work_.shows_text() ? theme_.tint(tone) : theme_.strong(tone);
      pen.setColor(theme_.strong(tone));
    }
    if (is_supposed()) pen = QPen(theme_.strong("changed"), 2);
    if (is_unmatched()) {
      pen = QPen(theme_.strong(work_.side == Reference ? "removed" : "added"), 2, Qt::DashLine);
    }
    // A second card behind says that there is more inside.
    if (item_.is_group && work_.shows_text()) work_.box(area_.translated(3, -3), 6, fill, pen);
    work_.box(area_, 6, fill, pen);
  }

  // Beside a pair's SQNR. A pair that makes no error of its own says nothing.
  QString remark() const {
    const Pair* pair =
        item_.is_group || work_.side == Reference ? nullptr : outline_.pair(item_.index);
    if (pair == nullptr) return {};
    if (!pair->doubt.empty()) return "doubtful";
    if (pair->change == Change::Changed) return "≠ changed";
    if (pair->change == Change::Weights && !pair->local) return "≠ weights";
    const std::optional<double> db = standing(if_any(pair->local));
    return db && std::isfinite(*db) ? QString("local %1").arg(*db, 0, 'f', 1) : QString();
  }

  // Of an operator and the one that replaces it, each pane names its own.
  QString title() const {
    QString name = plain(outline_.short_name(item_));
    if (!is_unmatched() || member_.change != Change::Changed) return name;
    const std::size_t node = outline_.blocks[item_.index].nodes[work_.side][0];
    return name.left(name.lastIndexOf('/') + 1) +
           plain(outline_.model(work_.side).nodes[node].name).section('/', -1);
  }

  void paint_header(const Measurement* measurement) {
    QRectF strip = take(metrics::header).adjusted(4, 0, 0, 0);
    if (work_.side == Candidate) strip.setRight(strip.right() - work_.chip(strip, measurement) - 4);
    if (is_in_float()) {
      strip.setRight(strip.right() - work_.tag(strip, "in float", Qt::AlignRight) - 4);
    } else if (const QString word = remark(); !word.isEmpty()) {
      strip.setRight(strip.right() - write(strip, word, Face::Small, theme_.muted, Qt::AlignRight) -
                     6);
    }
    if (is_unmatched()) {
      const QString word = work_.side == Reference ? "− removed" : "+ added";
      strip.setRight(strip.right() - write(strip, word, Face::Small, theme_.text, Qt::AlignRight) -
                     6);
    }
    if (!work_.shows_text()) return;
    if (item_.is_group) strip.setLeft(strip.left() + write(strip, "▸ ", Face::Body, theme_.text));
    write(strip, title(), Face::Bold, theme_.text, Qt::AlignLeft, Qt::ElideLeft);
  }

  void paint_stub(const QString& label) {
    write(take(metrics::stub_row).adjusted(4, -2, -4, -2), label, Face::Small, theme_.muted,
          Qt::AlignLeft, Qt::ElideMiddle);
  }

  void paint_stubs_above() {
    if (metrics::stubs_above(member_) == 0) return;
    const std::vector<std::size_t>& sources = member_.stubs[work_.side].sources;
    QString label;
    if (!sources.empty()) label = "→ from " + plain(outline_.short_name({false, sources[0]}));
    if (sources.size() > 1) label += QString(" and %1 more").arg(sources.size() - 1);
    paint_stub(label);
  }

  void paint_summary(const Group& group) {
    const QColor muted = blend(theme_.muted, theme_.text, shading_.colours_nodes() ? 0 : 0.6F);
    const QRectF first = take(metrics::row).adjusted(4, 0, -4, 0);
    const double used = write(first, QString::number(group.end - group.begin) + " inside",
                              Face::Small, muted, Qt::AlignRight);
    write(first.adjusted(0, 0, -used - 6, 0), group.type.empty() ? "modules" : plain(group.type),
          Face::Body, muted);
    QRectF second = take(metrics::row).adjusted(4, 0, 0, 0);
    if (work_.side != Candidate) return;
    if (group.worst != none) {
      second.setRight(second.right() - work_.chip(second, outline_.measurement(group.worst)) - 5);
      second.setRight(second.right() - write(second, "worst", Face::Small, muted, Qt::AlignRight) -
                      5);
    }
    if (is_supposed()) {
      work_.tag(second, "what-if inside", Qt::AlignLeft);
      return;
    }
    const bool edited = group.change >= Change::Changed;
    const QString change =
        group.change == Change::Weights ? "weights differ" : plain(change_name(group.change));
    write(second, edited ? "≠ changed inside" : change, Face::Small, edited ? theme_.text : muted);
  }

  // A pair is named for its main operator's module; this names a node's where it is another.
  QString other_module(const NodeInfo& node) const {
    const std::string_view module = node.module;
    if (node.kind != NodeKind::Operator || member_.name.starts_with(module)) return {};
    const auto differs = std::ranges::mismatch(module, member_.name).in1 - module.begin();
    std::size_t start = module.rfind('.', static_cast<std::size_t>(differs)) + 1;
    // A bare index into a Sequential would pass for a count.
    if (start > 1 && module.find_first_not_of("0123456789", start) == std::string_view::npos) {
      start = module.rfind('.', start - 2) + 1;
    }
    return plain(module.substr(start));
  }

  void paint_row(const Sides<std::size_t>& row) {
    const QRectF strip = take(metrics::row_height(outline_, row)).adjusted(0, 1, 0, -1);
    QRectF line(strip.left() + 9, strip.top(), strip.width() - 14, metrics::row - 2);
    const bool is_quantizer =
        row[Candidate] != none &&
        outline_.model(Candidate).nodes[row[Candidate]].kind == NodeKind::Quantizer;
    // A pair that is kept in float runs the reference's operators.
    const Side side = is_in_float() && !is_quantizer ? Reference : work_.side;
    if (row[side] == none) {
      const NodeInfo& opposite_node = outline_.model(opposite(side)).nodes[row[opposite(side)]];
      if (work_.shows_text() && opposite_node.kind == NodeKind::Operator) {
        write(line, operator_label(opposite_node) + " folded in", Face::Small, theme_.muted);
      }
      return;
    }
    const NodeInfo& node = outline_.model(side).nodes[row[side]];
    fill_row(strip, side, row[side]);
    if (!work_.shows_text()) return;
    if (&row == outline_.blocks[item_.index].rows.data()) {
      line.setRight(line.right() - paint_histogram(line));
    }
    const QString of_kernel = supposed_at(row[Candidate], "kernel");
    if (const QString change = is_quantizer ? supposed_at(row[Candidate]) : of_kernel;
        !change.isEmpty()) {
      line.setRight(line.right() - work_.tag(line, change, Qt::AlignRight) - 4);
    }
    line.setLeft(line.left() + write(line, operator_label(node), Face::Body, theme_.text) + 8);
    write(line, other_module(node), Face::Small, theme_.muted, Qt::AlignRight, Qt::ElideLeft);
    if (strip.height() <= metrics::row || node.weights.empty()) return;
    const QRectF below(strip.left() + 9, line.bottom() - 3, strip.width() - 14,
                       metrics::weight_line);
    if (!of_kernel.isEmpty()) {
      work_.tag(below.translated(0, 1.5), "the reference's weight", Qt::AlignLeft);
    } else if (const QString change = supposed_at(row[Candidate], "weight");
               side == Candidate && !change.isEmpty()) {
      work_.tag(below.translated(0, 1.5), "weight quantizer: " + change, Qt::AlignLeft);
    } else {
      write(below, "weight " + type_label(node.weights[0]), Face::Small,
            blend(theme_.muted, theme_.text, 0.3F));
    }
  }

  void fill_row(const QRectF& strip, Side side, std::size_t node) const {
    if (shading_.colours_nodes()) {
      const std::string& tone = shading_.node_tone(side, node);
      work_.painter.fillRect(strip, work_.shows_text() ? theme_.tint(tone) : theme_.strong(tone));
      if (work_.shows_text()) {
        work_.painter.fillRect(strip.adjusted(0, 0, 4 - strip.width(), 0), theme_.strong(tone));
      }
    } else if (work_.shows_text()) {
      work_.painter.fillRect(strip,
                             blend(theme_.tint(shading_.item_tone(item_)), theme_.card, 0.6F));
    }
  }

  // On a log scale, with both panes' bars on the same axes. Returns the width that it took.
  double paint_histogram(const QRectF& line) const {
    const Pair* pair = outline_.pair(item_.index);
    const Measurement* measurement = pair != nullptr ? pair->activation() : nullptr;
    if (!work_.shows_histograms() || measurement == nullptr || !measurement->histogram) return 0;
    const Sides<std::vector<std::uint64_t>>& counts = measurement->histogram->counts;
    std::uint64_t peak = 1;
    for (const auto& bins : counts) {
      for (const std::uint64_t count : bins) peak = std::max(peak, count);
    }
    const QRectF plot(line.right() - 64, line.top() + 1, 64, line.height() - 6);
    const std::vector<std::uint64_t>& bins = counts[work_.side];
    const double step = plot.width() / static_cast<double>(std::max<std::size_t>(bins.size(), 1));
    QPolygonF shape{plot.bottomLeft()};
    for (std::size_t bin = 0; bin < bins.size(); ++bin) {
      const double share =
          std::log1p(static_cast<double>(bins[bin])) / std::log1p(static_cast<double>(peak));
      const QPointF left(plot.left() + (step * static_cast<double>(bin)),
                         plot.bottom() - (plot.height() * share));
      shape << left << left + QPointF(step, 0);
    }
    work_.painter.setPen(QPen(theme_.border, 0.5));
    work_.painter.drawLine(plot.bottomLeft(), plot.bottomRight());
    work_.painter.setPen(Qt::NoPen);
    work_.painter.setBrush(theme_.series[work_.side]);
    work_.painter.drawPolygon(shape << plot.bottomRight());
    return plot.width() + 4;
  }

  void paint_mark(std::size_t quantizer, double y, bool is_skipped) const {
    if (quantizer == none) return;
    const QuantizerInfo& info = outline_.model(work_.side).quantizers[quantizer];
    const QPointF centre(area_.center().x(), y);
    const std::array diamond{centre + QPointF(0, -5), centre + QPointF(5, 0),
                             centre + QPointF(0, 5), centre + QPointF(-5, 0)};
    const QColor colour = theme_.strong("quantize");
    work_.painter.setPen(QPen(colour.darker(150), 0.8));
    const QString change = is_skipped ? "bypassed" : supposed_at(info.nodes[0]);
    work_.painter.setBrush(change == "bypassed" ? theme_.card : colour);
    work_.painter.drawConvexPolygon(diamond.data(), diamond.size());
    const QRectF left(area_.left(), y - 7, (area_.width() / 2) - 9, 14);
    if (!change.isEmpty()) {
      work_.tag(left, change, Qt::AlignRight);
      return;
    }
    const QString type = info.dtype.empty() ? "fake" : plain(info.dtype);
    write(left, info.is_dynamic ? "dynamic " + type : type, Face::Small, theme_.text,
          Qt::AlignRight);
  }

  void paint_wire_labels(const Block& output) const {
    if (!item_.is_group) {
      paint_mark(output.mark_above[work_.side], area_.top() - 12, is_in_float());
    }
    paint_mark(output.mark_below[work_.side], area_.bottom() + 9, false);
    const std::vector<std::size_t>& nodes = output.nodes[work_.side];
    if (nodes.empty() || !work_.shows_small_text()) return;
    const std::vector<TensorInfo>& results = outline_.model(work_.side).nodes[nodes.back()].results;
    if (results.empty()) return;
    // Left of the wire the type, unless a mark stands there, and right of it the shape.
    const QRectF left(area_.left(), area_.bottom() + 2, (area_.width() / 2) - 9, 14);
    if (output.mark_below[work_.side] == none && results[0].dtype != "tensor") {
      write(left, plain(results[0].dtype), Face::Small, theme_.muted, Qt::AlignRight);
    }
    write(left.translated(left.width() + 18, 0).adjusted(0, 0, 12, 0),
          shape_label(results[0].shape), Face::Small, theme_.muted);
  }

  void paint_note_badge() const {
    const auto& numbers = work_.scene.note_numbers;
    const auto [begin, end] = outline_.blocks_of(item_);
    const auto note = numbers.lower_bound(begin);
    if (note == numbers.end() || note->first >= end) return;
    work_.badge({area_.left() - 16, area_.top() - 15}, note->second);
  }

  const Brushwork& work_;
  const Outline& outline_;
  const Shading& shading_;
  const Theme& theme_;
  Item item_;
  const Member& member_;
  QRectF area_;
  double y_;
};

}  // namespace

void paint_tile(const Brushwork& work, const Tile& tile) { TilePainter(work, tile).paint(); }

}  // namespace twinlens
