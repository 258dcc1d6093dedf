// The lower part of the inspector: arguments, tensors, neighbours and source lines.
#include <QLocale>
#include <algorithm>
#include <set>

#include "core/base/enum_names.h"
#include "core/base/printable.h"
#include "core/diagram/what_if.h"
#include "core/text/quantizer_table.h"
#include "core/text/wording.h"
#include "ui/paint/text.h"
#include "ui/window/panels/item_text.h"
#include "ui/window/panels/rich_text.h"

namespace twinlens {
namespace {

constexpr qsizetype most_listed = 12;

// Joins the lines, and cuts a long list short with "and 5 more".
QString listed(QStringList lines) {
  const qsizetype more = lines.size() - most_listed;
  if (more > 0) lines = lines.first(most_listed) << QString("and %1 more").arg(more);
  return lines.join("<br>");
}

QString type_text(const TensorInfo& tensor) {
  return tensor.type ? escaped(dtype_text(tensor)) + ' ' + shape_label(tensor).toHtmlEscaped()
                     : "no tensor";
}

class Details {
 public:
  explicit Details(const Scene& scene) : scene_(scene), outline_(scene.outline()), page_(scene) {}

  QString of_models() {
    page_.heading(outline_.is_alone() ? "Model" : "Models");
    add_column_titles();
    const auto add = [&](const QString& label, std::string_view help, auto text) {
      page_.row(label, each_side([&](Side side) { return text(outline_.model(side)); }), help);
    };
    add("Saved by", {}, [](const ModelInfo& model) { return escaped(model.format); });
    add("Nodes", "The inputs, operators and quantizer nodes of the graph.",
        [](const ModelInfo& model) { return QString::number(model.nodes.size()); });
    add("Quantizers", "The places where the model rounds an activation, a weight or a bias.",
        [](const ModelInfo& model) { return QString::number(model.quantizers.size()); });
    add("Weights", figure::weights.help,
        [](const ModelInfo& model) { return escaped(megabytes_text(model.weight_bytes)); });
    if (!outline_.is_alone()) {
      page_.row("Unmatched", each_side([&](Side side) {
                  return QString::number(outline_.comparison().structure.unmatched[side].size());
                }),
                "The operators that have no counterpart in the other model.");
    }
    if (!scene_.note_numbers.empty()) page_.heading("Notes");
    for (const auto& [block, number] : scene_.note_numbers) {
      page_.paragraph(QString::number(number) + ". " + page_.link({false, block}) + "<br>" +
                      escaped(scene_.note_on(block)));
    }
    return page_.finish();
  }

  QString of_item(Item item) {
    if (!item.is_group) {
      const Block& block = outline_.blocks[item.index];
      const Pair* pair = outline_.pair(item.index);
      for (const Side side : scene_.sides()) {
        for (const std::size_t quantizer : outline_.quantizers_in(side, item.index)) {
          add_quantizer(side, quantizer, pair);
        }
      }
      add_worst_samples(item.index);
      for (const Sides<std::size_t>& row : pair != nullptr ? pair->operators : block.rows) {
        add_operator(row);
      }
      add_folded(block);
      if (pair != nullptr && pair->matched_by && pair->confidence) {
        page_.heading("Match");
        page_.row("By", {escaped(enum_name(*pair->matched_by))});
        page_.row("Confidence", {escaped(enum_name(*pair->confidence))});
        for (const ValueNames& result : pair->results) {
          page_.row("Compared", each_side([&](Side side) { return escaped(result[side]); }));
        }
      }
    }
    add_neighbours(item);
    if (!item.is_group) add_sources(outline_.blocks[item.index]);
    return page_.finish();
  }

 private:
  template <typename Text>
  QStringList each_side(Text text) const {
    QStringList cells;
    for (const Side side : scene_.sides()) cells << text(side);
    return cells;
  }

  void add_column_titles() {
    if (outline_.is_alone()) return;
    const bool is_what_if = outline_.comparison().is_what_if();
    page_.row(
        "", {page_.muted("reference"), page_.muted(is_what_if ? "candidate's file" : "candidate")});
  }

  void add_operator(const Sides<std::size_t>& row) {
    Sides<const NodeInfo*> nodes{};
    for (const Side side : both_sides) {
      if (row[side] != none) nodes[side] = &outline_.model(side).nodes[row[side]];
    }
    const auto add = [&](const QString& label, auto text) {
      page_.row(label, each_side([&](Side side) {
                  return nodes[side] != nullptr ? text(side, *nodes[side]) : QString();
                }));
    };
    page_.heading(escaped(nodes[nodes[Reference] != nullptr ? Reference : Candidate]->op));
    add_column_titles();
    add("node", [](Side, const NodeInfo& node) { return escaped(node.name); });
    if (nodes[Reference] != nullptr && nodes[Candidate] != nullptr &&
        nodes[Reference]->op != nodes[Candidate]->op) {
      add("operator", [](Side, const NodeInfo& node) { return escaped(node.op); });
    }
    add("inputs", [&](Side side, const NodeInfo& node) {
      QStringList lines;
      for (const PortInfo& port : node.inputs) {
        const std::vector<TensorInfo>& results = outline_.model(side).nodes[port.node].results;
        if (port.result < results.size()) lines << type_text(results[port.result]);
      }
      return listed(lines);
    });
    const auto add_tensors = [&](const QString& label,
                                 std::vector<TensorInfo> NodeInfo::* tensors) {
      add(label, [&](Side, const NodeInfo& node) {
        QStringList lines;
        for (const TensorInfo& tensor : node.*tensors) lines << type_text(tensor);
        return listed(lines);
      });
    };
    add_tensors("weights", &NodeInfo::weights);
    add_tensors("outputs", &NodeInfo::results);
    for (const SettingRow& setting : settings_side_by_side(nodes)) {
      page_.row(escaped(setting.name), each_side([&](Side side) {
                  const std::optional<SettingValue>& own = setting.values[side];
                  const QString value = own ? escaped(setting_text(*own)) : QString();
                  return setting.differs ? page_.marked(value) : value;
                }));
    }
  }

  void add_quantizer(Side side, std::size_t index, const Pair* pair) {
    const QuantizerInfo& quantizer = outline_.model(side).quantizers[index];
    const std::string& name = outline_.cache.quantizer_names[side][index];
    const bool is_before = pair != nullptr && precedes(quantizer, *pair, side);
    QString title = is_before ? "Quantizer of the input" : "Quantizer of the result";
    if (quantizer.is_weight()) title = "Quantizer of the weight";
    if (quantizer.is_bias()) title = "Quantizer of the bias";
    page_.heading(side == Reference && !outline_.is_alone() ? title + ", in the reference" : title);
    const QString change =
        side == Candidate ? escaped(what_if_text(outline_, index, is_before)) : QString();
    page_.paragraph(
        page_.muted(breakable(name)) + "<br>" +
        (change.isEmpty() ? change : page_.marked("What if: " + change) + "<br>In the file: ") +
        escaped(quantizer_text(quantizer)));
    if (side == Reference) return;
    for (const QuantizerColumn& column : quantizer_columns()) {
      if (column.rank != nullptr) {
        page_.row(
            escaped(column.name.title),
            {escaped(column.text({outline_.model(side), outline_.comparison(), index, name}))},
            column.name.help);
      }
    }
    if (is_device(outline_.model(Candidate))) return;
    page_.row("What if", {(is_bypassed(outline_, index, is_before)
                               ? QString()
                               : page_.action("Bypass", PageLink::Action::Bypass, index) + " · ") +
                          page_.action("Bits or range…", PageLink::Action::Requantize, index)});
  }

  void add_folded(const Block& block) {
    if (block.folded_pairs.empty()) return;
    QStringList names;
    for (const std::size_t pair : block.folded_pairs) {
      names << breakable(outline_.comparison().pairs()[pair].name);
    }
    page_.heading("Followed by");
    page_.paragraph(listed(names) + page_.muted(" (no effect at inference)"));
  }

  void add_worst_samples(std::size_t block) {
    const Measurement* measurement = outline_.measurement(block);
    if (measurement == nullptr || measurement->worst_samples.empty() ||
        outline_.pair(block) == nullptr) {
      return;
    }
    page_.heading("Worst samples");
    const std::vector<std::string>& files = outline_.report->sample_files;
    for (const SampleFigure& worst : measurement->worst_samples) {
      page_.row(page_.action(QString("sample %1").arg(worst.sample + 1),
                             PageLink::Action::ShowTensors, worst.sample),
                {escaped(decibels_text(worst.sqnr_db)) + " &nbsp;" +
                 page_.muted(worst.sample < files.size() ? escaped(files[worst.sample]) : "")},
                "This layer's SQNR on that sample alone. Click the sample to see its tensors.");
    }
  }

  void add_neighbours(Item item) {
    const auto [begin, end] = outline_.blocks_of(item);
    std::set<std::size_t> sources;
    std::set<std::size_t> readers;
    const auto note = [&](std::set<std::size_t>& blocks, std::size_t block) {
      if (block < begin || block >= end) blocks.insert(block);
    };
    for (std::size_t at = begin; at < end; ++at) {
      for (const Block::Source& source : outline_.blocks[at].sources) note(sources, source.block);
      for (const std::size_t reader : outline_.blocks[at].readers) note(readers, reader);
    }
    add_links("Reads from", sources);
    add_links("Read by", readers);
  }

  void add_links(const QString& title, const std::set<std::size_t>& blocks) {
    if (blocks.empty()) return;
    QStringList lines;
    for (const std::size_t block : blocks) {
      lines << (lines.size() < most_listed
                    ? page_.link({false, block}) + ' ' + page_.chip(outline_.measurement(block))
                    : QString());
    }
    page_.heading(title);
    page_.paragraph(listed(lines));
  }

  void add_sources(const Block& block) {
    QStringList places;
    for (const Side side : both_sides) {
      for (const std::size_t id : block.nodes[side]) {
        const NodeInfo& node = outline_.model(side).nodes[id];
        if (node.source.empty() || node.kind == NodeKind::Quantizer) continue;
        places << page_.muted(escaped(node.source)) + "<br><code>" + escaped(node.source_code) +
                      "</code>";
      }
    }
    places.removeDuplicates();
    if (places.isEmpty()) return;
    page_.heading("Source");
    page_.paragraph(listed(places));
  }

  const Scene& scene_;
  const Outline& outline_;
  RichText page_;
};

}  // namespace

QString details_page(const Scene& scene, std::optional<Item> item) {
  return item ? Details(scene).of_item(*item) : Details(scene).of_models();
}

}  // namespace twinlens
